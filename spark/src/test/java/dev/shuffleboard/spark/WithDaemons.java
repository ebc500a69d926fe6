package dev.shuffleboard.spark;

import java.io.IOException;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Gives each test three new daemons. */
abstract class WithDaemons {
  Daemons daemons;

  @BeforeEach
  void startDaemons() throws Exception {
    daemons = new Daemons(3);
  }

  @AfterEach
  void stopDaemons() {
    daemons.close();
  }

  void replaceDaemons(int count, String... options) throws Exception {
    daemons.close();
    daemons = new Daemons(count, options);
  }

  /** With Kryo, unless a setting says otherwise, so that RDDs take the collecting writer. */
  App start(String... settings) throws IOException {
    return new App(
        daemons, Stream.concat(Stream.of(App.KRYO), Stream.of(settings)).toArray(String[]::new));
  }
}
