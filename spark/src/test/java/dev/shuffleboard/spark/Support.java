package dev.shuffleboard.spark;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkConf;

/** Small helpers that all tests share. */
final class Support {
  private Support() {}

  static void eventually(String what, Callable<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(120);
    while (!condition.call()) {
      assertTrue(deadline - System.nanoTime() > 0, "gave up waiting until " + what);
      Thread.sleep(20);
    }
  }

  /** Each setting is KEY=VALUE. */
  static SparkConf with(SparkConf conf, String... settings) {
    for (String setting : settings) {
      String[] keyAndValue = setting.split("=", 2);
      conf.set(keyAndValue[0], keyAndValue[1]);
    }
    return conf;
  }

  /** Puts up with files that go while it looks. */
  static List<File> filesUnder(File directory) {
    List<File> files = new ArrayList<>();
    for (File child : Objects.requireNonNullElse(directory.listFiles(), new File[0])) {
      files.addAll(child.isFile() ? List.of(child) : filesUnder(child));
    }
    return files;
  }

  static void deleteTree(File root) {
    for (File child : Objects.requireNonNullElse(root.listFiles(), new File[0])) {
      deleteTree(child);
    }
    root.delete();
  }

  /** Spark wraps what a plugin throws, so this looks through all causes. */
  static void assertMentions(Throwable failure, String... phrases) {
    StringBuilder messages = new StringBuilder();
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      messages.append(cause.getMessage()).append('\n');
    }
    for (String phrase : phrases) {
      assertTrue(messages.indexOf(phrase) >= 0, "no \"" + phrase + "\" in " + messages);
    }
  }

  static File pluginJar() {
    return new File(
        URI.create(
            ShuffleboardManager.class
                .getProtectionDomain()
                .getCodeSource()
                .getLocation()
                .toString()));
  }

  static Path log() {
    return Path.of(System.getProperty("shuffleboard.log"));
  }

  static String logSince(long offset) throws IOException {
    try (InputStream log = Files.newInputStream(log())) {
      log.skipNBytes(offset);
      return new String(log.readAllBytes(), StandardCharsets.UTF_8);
    }
  }
}
