package dev.shuffleboard.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.spark.FetchFailed;
import org.apache.spark.HashPartitioner;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskKilled;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.util.TaskCompletionListener;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Tuple2;

/** Reads ride out what one copy can suffer, and never give a wrong answer. */
class ReadFaultsTest extends WithDaemons {
  private static final Workload WORK = Workload.LARGE_BLOCKS;
  private static final String ON_N1 = Settings.NODE + "=n1";

  private void checkNoMapRanAgain(App app, JavaPairRDD<Integer, byte[]> shuffled) throws Exception {
    WORK.check(shuffled);
    app.assertUndisturbed(WORK.maps());
    assertEquals(
        app.total(task -> task.shuffleWriteMetrics().bytesWritten()),
        app.total(task -> task.shuffleReadMetrics().totalBytesRead()));
  }

  private static String secondHolder(App app) {
    return app.holders(0, 0).get(1);
  }

  private static void flipByte(File file, long offset) throws IOException {
    try (RandomAccessFile bytes = new RandomAccessFile(file, "rw")) {
      bytes.seek(offset);
      int old = bytes.read();
      bytes.seek(offset);
      bytes.write(old ^ 1);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "CUT_RESPONSE,false",
    "CUT_RESPONSE,true",
    "FLIP_RESPONSE,false",
    "FLIP_RESPONSE,true",
    "HANG_RESPONSE,false"
  })
  void resumesInTheMiddleOfABlock(FaultyProxy.Fault fault, boolean javaSerializer)
      throws Exception {
    try (App app =
        start(ON_N1, javaSerializer ? App.JAVA : App.KRYO, Settings.STALL_TIMEOUT + "=2s")) {
      JavaPairRDD<Integer, byte[]> shuffled = WORK.write(app);
      daemons.proxy("n1").inject("/read", fault, 300_000, Integer.MAX_VALUE);
      checkNoMapRanAgain(app, shuffled);
      assertTrue(daemons.proxy("n1").injected() > 0);
    }
  }

  @Test
  void turnsToTheOtherCopyWhenANodeDiesInTheMiddleOfABlock() throws Exception {
    try (App app = start(ON_N1)) {
      JavaPairRDD<Integer, byte[]> shuffled = WORK.write(app);
      daemons
          .proxy("n1")
          .interrupt("/read", FaultyProxy.Fault.CUT_RESPONSE, 400_000, () -> daemons.kill("n1"));
      checkNoMapRanAgain(app, shuffled);
      assertTrue(app.total(task -> task.shuffleReadMetrics().localBytesRead()) > 0);
      assertTrue(app.total(task -> task.shuffleReadMetrics().remoteBytesRead()) > 0);
    }
  }

  @Test
  void readsPastMissingTruncatedAndDamagedFiles() throws Exception {
    try (App app = start(ON_N1)) {
      JavaPairRDD<Integer, byte[]> shuffled = WORK.write(app);
      List<File> files = daemons.segments("n1");
      Files.delete(files.get(0).toPath());
      Files.write(
          files.get(1).toPath(), Arrays.copyOf(Files.readAllBytes(files.get(1).toPath()), 100_000));
      flipByte(files.get(2), files.get(2).length() - 20);
      // Neither copy of this one is whole, but each chunk is good in one of them.
      flipByte(files.get(3), 1_000);
      flipByte(daemons.segments(secondHolder(app)).get(3), 300_000);
      checkNoMapRanAgain(app, shuffled);
      assertTrue(daemons.proxy("n1").requests("/doubt") > 0);
    }
  }

  @Test
  void waitsForARestartWhenBothHoldersAreDown() throws Exception {
    try (App app = start(ON_N1)) {
      JavaPairRDD<Integer, byte[]> shuffled = WORK.write(app);
      String second = secondHolder(app);
      daemons.kill("n1");
      daemons.kill(second);

      CompletableFuture<Void> job = CompletableFuture.runAsync(() -> WORK.check(shuffled));
      Support.eventually("both nodes were tried", () -> daemons.proxy(second).refused() > 6);
      daemons.start(second);
      job.get();
      assertEquals(WORK.maps(), app.mapTasks());
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void recomputesOnlyWhenEveryCopyHasFailed(boolean nodesDie) throws Exception {
    try (App app = start(ON_N1, Settings.LOST_AFTER + "=1s")) {
      JavaPairRDD<Integer, byte[]> shuffled = WORK.write(app);
      String second = secondHolder(app);
      BlockManagerId location = app.statuses(0).get(0).location();
      for (String node : List.of("n1", second)) {
        if (nodesDie) {
          daemons.kill(node);
        } else {
          flipByte(daemons.segments(node).get(2), 300_000);
        }
      }
      WORK.check(shuffled);
      FetchFailed failure = app.fetchFailures().get(0);
      assertEquals(nodesDie ? Locations.nowhere() : location, failure.bmAddress());
      Support.assertMentions(
          new Exception(failure.message()),
          "n1 (",
          second + " (",
          nodesDie ? "" : "fails its checksum");
      assertTrue(app.mapTasks() > WORK.maps());
    }
  }

  @Test
  void neverMixesTwoCommittedAttempts() throws Exception {
    try (App app = start("spark.master=local[2,2]")) {
      JavaPairRDD<Integer, Integer> attempts =
          WORK.input(app)
              .mapToPair(
                  record -> {
                    TaskContext task = TaskContext.get();
                    if (task.attemptNumber() == 0 && record._1() % WORK.recordsPerMap() == 0) {
                      task.addTaskCompletionListener(
                          (TaskCompletionListener)
                              ended -> {
                                throw new IllegalStateException("fails after its commit");
                              });
                    }
                    return new Tuple2<>(record._1(), task.attemptNumber());
                  })
              .partitionBy(new HashPartitioner(2));
      assertEquals(Collections.nCopies(WORK.records(), 1), attempts.values().collect());
      assertEquals(2 * 2 * WORK.maps(), daemons.segments().size());
    }
  }

  @Test
  void prefetchStopsAtTheBudgetAndEndsWithTheTask() throws Exception {
    try (App app =
        start(ON_N1, "spark.reducer.maxSizeInFlight=1m", "spark.shuffle.compress=false")) {
      JavaPairRDD<Integer, byte[]> shuffled = new Workload(1, 1, 600, 100_000).write(app);
      // The socket buffers on the way hold far less than this.
      daemons.proxy("n1").inject("/read", FaultyProxy.Fault.CUT_RESPONSE, 45_000_000, 1);
      shuffled.foreachPartition(
          records -> {
            records.next();
            Support.eventually("the lane waits for room", () -> anyThreadIn("enqueue"));
            Thread.sleep(500);
          });
      Support.eventually("the lane has ended", () -> !anyThreadIn("fetchFrom"));
      assertEquals(0, daemons.proxy("n1").injected());
    }
  }

  private static boolean anyThreadIn(String method) {
    return Thread.getAllStackTraces().values().stream()
        .flatMap(Arrays::stream)
        .anyMatch(
            frame ->
                frame.getClassName().startsWith("dev.shuffleboard")
                    && frame.getMethodName().equals(method));
  }

  @ParameterizedTest
  @CsvSource({"/read,HANG_RESPONSE", "/segments/,HANG_REQUEST"})
  void aKillCutsABlockedCall(String call, FaultyProxy.Fault fault) throws Exception {
    try (App app = start(ON_N1, Settings.STALL_TIMEOUT + "=1h")) {
      daemons.proxy("n1").inject(call, fault, 300_000, 1);
      JavaFutureAction<Long> job = new Workload(1, 1, 400, 100_000).shuffle(app).countAsync();
      Support.eventually("the task is stuck", () -> daemons.proxy("n1").injected() == 1);
      job.cancel(true);
      Support.eventually(
          "the task is killed",
          () -> app.tasks().stream().anyMatch(task -> task.reason() instanceof TaskKilled));
      Support.eventually("its call has ended", () -> !anyThreadIn("transfer"));
      assertEquals(List.of(), app.fetchFailures());
    }
  }
}
