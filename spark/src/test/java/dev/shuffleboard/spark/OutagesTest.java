package dev.shuffleboard.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkException;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.shuffle.ShuffleHandle;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Product2;
import scala.Tuple2;
import scala.collection.AbstractIterator;

/** Nodes die, hang, restart and leave, and the job does not notice. */
@Tag("outage")
class OutagesTest extends WithDaemons {
  private static final Workload WORK = Workload.LARGE_BLOCKS;

  /** Each upload and each read is more than the socket buffers on its way hold. */
  private static final Workload LONG_STREAMS = new Workload(3, 2, 300, 100_000);

  private static final String ON_N2 = Settings.NODE + "=n2";
  private static final String UNCOMPRESSED = "spark.shuffle.compress=false";

  @ParameterizedTest
  @CsvSource({
    "/segments/,PASS_REQUEST,false,30s",
    "/read,PASS_RESPONSE,false,30s",
    // A daemon gives a hung peer 10 s, and a writer must outwait that.
    "/segments/,PASS_REQUEST,true,13s",
    "/read,PASS_RESPONSE,true,3s"
  })
  void aDaemonDiesOrFreezesInTheMiddleOfAStream(
      String call, FaultyProxy.Fault when, boolean freezes, String stall) throws Exception {
    try (App app = start(ON_N2, UNCOMPRESSED, Settings.STALL_TIMEOUT + "=" + stall)) {
      daemons
          .proxy("n2")
          .interrupt(
              call,
              when,
              1_000_000,
              freezes ? () -> daemons.freeze("n2") : () -> daemons.kill("n2"));
      LONG_STREAMS.check(LONG_STREAMS.shuffle(app));
      app.assertUndisturbed(LONG_STREAMS.maps());
      assertEquals(1, daemons.proxy("n2").injected());
      assertTrue(app.total(task -> task.shuffleReadMetrics().remoteBytesRead()) > 0);
      if (freezes) {
        daemons.kill("n2");
      }
    }
  }

  @Test
  void bothHoldersGoWithARepairInBetween() throws Exception {
    replaceDaemons(4, "--repair-after", "1s");
    try (App app = start(ON_N2, "spark.master=local[1]")) {
      Workload workload = new Workload(4, 10, 100, 100);
      JavaPairRDD<Integer, byte[]> shuffled = workload.write(app);
      daemons.kill("n2");
      Support.eventually(
          "the copies are made again", () -> daemons.segments().size() >= 3 * workload.maps());
      daemons.kill(app.holders(0, 0).get(1));
      workload.check(shuffled);
      app.assertUndisturbed(workload.maps());
      assertEquals(1, daemons.requests("/locate"), "one search serves all of an executor's tasks");
    }
  }

  @Test
  void theOnlyCopysNodeRestarts() throws Exception {
    replaceDaemons(3, "--copies", "1");
    try (App app = start(ON_N2)) {
      JavaPairRDD<Integer, byte[]> shuffled = WORK.write(app);
      daemons.kill("n2");
      CompletableFuture<Void> job = CompletableFuture.runAsync(() -> WORK.check(shuffled));
      Support.eventually("searches have found nothing", () -> daemons.requests("/locate") > 4);
      daemons.start("n2");
      job.get();
      app.assertUndisturbed(WORK.maps());
    }
  }

  @Test
  void theOnlyCopysNodeIsUnlistedAndReturnsAtAnotherAddress() throws Exception {
    replaceDaemons(2, "--copies", "1");
    try (App app = start(ON_N2)) {
      JavaPairRDD<Integer, byte[]> shuffled = WORK.write(app);
      daemons.kill("n2");
      daemons.kill("n1");
      daemons.start("n1", "--peers", daemons.peers(List.of("n1")));
      CompletableFuture<Void> job = CompletableFuture.runAsync(() -> WORK.check(shuffled));
      Support.eventually("searches have found nothing", () -> daemons.requests("/locate") > 4);
      daemons.readdress("n2");
      daemons.start("n2");
      daemons.kill("n1");
      daemons.start("n1");
      job.get();
      app.assertUndisturbed(WORK.maps());
    }
  }

  @Test
  void theHoldersAreEvacuatedOneAfterAnother() throws Exception {
    replaceDaemons(4, "--copies", "1", "--evacuate-on-exit");
    try (App app = start(ON_N2)) {
      JavaPairRDD<Integer, byte[]> shuffled = WORK.write(app);
      List<String> remaining = new ArrayList<>(daemons.names());
      while (remaining.size() > 1) {
        String holder =
            remaining.stream()
                .filter(node -> !daemons.segments(node).isEmpty())
                .findFirst()
                .orElseThrow();
        daemons.terminate(holder);
        remaining.remove(holder);
        WORK.check(shuffled);
      }
      app.assertUndisturbed(WORK.maps());
    }
  }

  @Test
  void theGracePeriodEndsBeforeTheEvacuation() throws Exception {
    replaceDaemons(3, "--evacuate-on-exit");
    try (App app = start(ON_N2)) {
      JavaPairRDD<Integer, byte[]> shuffled = WORK.write(app);
      String target = app.holders(0, 0).contains("n1") ? "n3" : "n1";
      daemons
          .proxy(target)
          .inject("/copies/", FaultyProxy.Fault.HANG_REQUEST, 1_000, Integer.MAX_VALUE);
      daemons.askToExit("n2");
      Support.eventually("the evacuation is stuck", () -> daemons.proxy(target).injected() > 0);
      daemons
          .proxy("n2")
          .interrupt("/read", FaultyProxy.Fault.CUT_RESPONSE, 400_000, () -> daemons.kill("n2"));

      WORK.check(shuffled);

      app.assertUndisturbed(WORK.maps());
      assertEquals(1, daemons.proxy("n2").injected());
    }
  }

  @Test
  void twoOfThreeNodesDieDuringAMapStage() throws Exception {
    try (App app = start(Settings.NODE + "=n1")) {
      Workload workload = new Workload(8, 2, 2_000, 1_000);
      daemons
          .proxy("n1")
          .interrupt(
              "?map=3&",
              FaultyProxy.Fault.PASS_REQUEST,
              100_000,
              () -> List.of("n2", "n3").forEach(daemons::kill));
      workload.check(workload.shuffle(app));
      app.assertUndisturbed(workload.maps());
      assertEquals(List.of("n1"), app.holders(0, 7));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"n2", "n1 n2 n3"})
  void aLeavingNodeIsTheLastResort(String leaving) throws Exception {
    try (App app = start(ON_N2)) {
      daemons.cordon(List.of(leaving.split(" ")));
      WORK.check(WORK.shuffle(app));
      app.assertUndisturbed(WORK.maps());
      assertEquals(leaving.equals("n2"), daemons.requests("lastResort=true") == 0);
      assertTrue(!leaving.equals("n2") || daemons.segments("n2").isEmpty());
    }
  }

  @Test
  void aWriteWaitsForABusyNodeRatherThanGoToALeavingOne() throws Exception {
    try (App app = start(ON_N2)) {
      daemons.cordon(List.of("n1", "n3"));
      Support.eventually(
          "the plugin knows", () -> !app.cluster().refresh(() -> false).named("n1").serving);
      daemons.proxy("n2").inject("/segments/", FaultyProxy.Fault.BUSY_RESPONSE, 0, 3);
      Workload workload = new Workload(1, 1, 10, 10);

      workload.check(workload.shuffle(app));

      assertEquals(3, daemons.proxy("n2").injected());
      assertEquals(daemons.proxy("n2").requests("/segments/"), daemons.requests("/segments/"));
    }
  }

  @Test
  void anIdleApplicationFollowsWhileEveryNodeIsReplaced() throws Exception {
    List.of("n1", "n2", "n3").forEach(daemons::kill);
    daemons.start("n1", "--peers", daemons.peers(List.of("n1", "n2")));
    try (App app = start()) {
      daemons.start("n2", "--peers", daemons.peers(List.of("n2", "n3")));
      daemons.start("n3", "--peers", daemons.peers(List.of("n3")));
      daemons.kill("n1");
      Support.eventually("n3 is known", () -> app.cluster().members().named("n3") != null);
      daemons.kill("n2");
      WORK.check(WORK.shuffle(app));
      app.assertUndisturbed(WORK.maps());
    }
  }

  @Test
  void anOlderAttemptThatLandsLastIsNeverRead() throws Exception {
    try (App app = start()) {
      long older =
          app.spark
              .parallelize(List.of(0), 1)
              .map(unused -> TaskContext.get().taskAttemptId())
              .first();
      JavaPairRDD<Integer, byte[]> shuffled = WORK.write(app);
      ShuffleHandle handle = Workload.dependency(shuffled).shuffleHandle();
      new Workload(1, 2, 50, 7)
          .input(app)
          .foreachPartition(records -> writeAs(older, handle, records));
      assertEquals(2 * (WORK.maps() + 1), daemons.segments().size());
      WORK.check(shuffled);
      app.assertUndisturbed(WORK.maps());
    }
  }

  private static void writeAs(
      long attempt, ShuffleHandle handle, java.util.Iterator<Tuple2<Integer, byte[]>> records)
      throws IOException {
    TaskContext task = TaskContext.get();
    SparkEnv.get()
        .shuffleManager()
        .<Integer, byte[]>getWriter(handle, attempt, task, task.taskMetrics().shuffleWriteMetrics())
        .write(
            new AbstractIterator<>() {
              @Override
              public boolean hasNext() {
                return records.hasNext();
              }

              @Override
              public Product2<Integer, byte[]> next() {
                return records.next();
              }
            });
  }

  @ParameterizedTest
  @ValueSource(strings = {"/segments/", "/read"})
  void busyNodesOnlySlowAJobDown(String call) throws Exception {
    try (App app = start(Settings.RETRY_TIMEOUT + "=1500ms", Settings.LOST_AFTER + "=1ms")) {
      // Seven rounds of pauses outlast both settings.
      daemons
          .names()
          .forEach(node -> daemons.proxy(node).inject(call, FaultyProxy.Fault.BUSY_RESPONSE, 0, 7));
      Workload workload = new Workload(1, 1, 10, 10);
      workload.check(workload.shuffle(app));
      app.assertUndisturbed(1);
      assertTrue(daemons.requests(call) > 14);
    }
  }

  @Test
  void aWriterKeepsWaitingForABusyNodeWhileTheOthersHang() throws Exception {
    try (App app =
        start(ON_N2, Settings.RETRY_TIMEOUT + "=400ms", Settings.STALL_TIMEOUT + "=600ms")) {
      daemons.proxy("n2").inject("/segments/", FaultyProxy.Fault.BUSY_RESPONSE, 0, 1);
      for (String node : List.of("n1", "n3")) {
        daemons
            .proxy(node)
            .inject("/segments/", FaultyProxy.Fault.HANG_REQUEST, 0, Integer.MAX_VALUE);
      }
      new Workload(1, 1, 10, 10).write(app);
      app.assertUndisturbed(1);
    }
  }

  @Test
  void endlessOverloadFailsAReadWithoutAFetchFailure() throws Exception {
    try (App app = start(Settings.RETRY_TIMEOUT + "=100ms")) {
      daemons
          .names()
          .forEach(
              node ->
                  daemons
                      .proxy(node)
                      .inject("/read", FaultyProxy.Fault.BUSY_RESPONSE, 0, Integer.MAX_VALUE));
      Support.assertMentions(
          assertThrows(SparkException.class, () -> WORK.shuffle(app).count()),
          "Shuffleboard is overloaded");
      assertEquals(List.of(), app.fetchFailures());
    }
  }

  @Test
  void whenAllNodesAreFullTheTaskSaysSo() throws Exception {
    replaceDaemons(3, "--capacity", "100Ki");
    try (App app = start(Settings.RETRY_TIMEOUT + "=1s")) {
      Support.assertMentions(
          assertThrows(SparkException.class, () -> WORK.shuffle(app).count()),
          "Every Shuffleboard node is full");
    }
  }
}
