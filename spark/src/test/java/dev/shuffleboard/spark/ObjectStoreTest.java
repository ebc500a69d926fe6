package dev.shuffleboard.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.api.java.JavaPairRDD;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What readers and the driver make of an object store that does not answer the daemons. */
@Tag("outage")
class ObjectStoreTest extends WithDaemons {
  private static final Workload WORK = new Workload(6, 1, 50, 20);

  private void silenceBucket(int attempts) {
    String missing =
        IntStream.range(0, attempts).mapToObj(String::valueOf).collect(Collectors.joining(","));
    daemons.answer(
        "/locate", 200, "{\"missing\":[" + missing + "],\"silent\":[\"(object store)\"]}");
  }

  @Test
  void aReaderWaitsLongerForTheBucketThanForANode() throws Exception {
    try (App app = start(Settings.LOST_AFTER + "=1s")) {
      JavaPairRDD<Integer, byte[]> shuffled = WORK.write(app);
      silenceBucket(WORK.maps());
      daemons.answer("/read", 500, "{\"code\":\"internal\",\"message\":\"no bucket\"}");
      CompletableFuture<Void> job = CompletableFuture.runAsync(() -> WORK.check(shuffled));
      Support.eventually("the reader has searched", () -> daemons.requests("/locate") > 0);
      Thread.sleep(2_500);
      daemons.heal();
      job.get();
      app.assertUndisturbed(WORK.maps());
    }
  }

  @Test
  void aBucketThatStaysAwayCostsOneStageAttempt(@TempDir Path keys) throws Exception {
    Files.writeString(keys.resolve("AWS_ACCESS_KEY_ID"), "unused");
    Files.writeString(keys.resolve("AWS_SECRET_ACCESS_KEY"), "unused");
    try (FaultyProxy hangsUp = new FaultyProxy(null)) {
      replaceDaemons(
          3,
          "--object-store",
          "http://127.0.0.1:" + hangsUp.port() + "/bucket",
          "--object-store-keys",
          keys.toString());
      loseEverythingAndRunAgain();
    }
  }

  private void loseEverythingAndRunAgain() throws Exception {
    try (App app = start(Settings.LOST_AFTER + "=100ms")) {
      JavaPairRDD<Integer, byte[]> shuffled = WORK.write(app);
      for (int map = 0; map < WORK.maps(); map++) {
        daemons.deleteEveryCopyOfMap(map);
      }
      WORK.check(shuffled);
      assertEquals(1, app.fetchFailures().size());
      assertTrue(app.fetchFailures().get(0).message().contains("the object store does not answer"));
      assertEquals(2 * WORK.maps(), app.mapTasks());
    }
  }

  @Test
  void anAuditKeepsWhatASilentBucketMayHold() throws Exception {
    try (App app = start()) {
      WORK.write(app);
      silenceBucket(WORK.maps());
      Shuffles shuffles = new Shuffles((MapOutputTrackerMaster) app.spark.env().mapOutputTracker());
      LossAudit audit = new LossAudit(app.cluster(), shuffles, new WholeShuffles());
      assertTrue(audit.settle(0, 2, false, System.nanoTime()));
      assertEquals(1, app.statuses(0).stream().filter(status -> status == null).count());
    }
  }
}
