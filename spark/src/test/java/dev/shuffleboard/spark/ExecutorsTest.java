package dev.shuffleboard.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import org.apache.logging.log4j.core.config.Configurator;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkException;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.launcher.JavaModuleOptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** With executors in processes of their own. */
class ExecutorsTest extends WithDaemons {
  private static final Workload WORK = new Workload(4, 2, 500, 100);
  private static final String CLASS_PATH =
      Support.pluginJar() + File.pathSeparator + System.getProperty("java.class.path");
  private static final List<String> JVM_OPTIONS =
      List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dshuffleboard.log=" + Support.log());

  private App startCluster(String... settings) throws IOException {
    List<String> all =
        new ArrayList<>(
            List.of(
                "spark.master=local-cluster[1,2,1024]",
                "spark.executor.extraClassPath=" + CLASS_PATH,
                "spark.executor.extraJavaOptions=" + String.join(" ", JVM_OPTIONS),
                "spark.executorEnv.SHUFFLEBOARD_NODE_NAME=n2"));
    all.addAll(List.of(settings));
    return start(all.toArray(String[]::new));
  }

  private static ProcessHandle executor(App app) {
    long pid =
        app.spark.parallelize(List.of(0), 1).map(unused -> ProcessHandle.current().pid()).first();
    assertNotEquals(ProcessHandle.current().pid(), pid);
    return ProcessHandle.of(pid).orElseThrow();
  }

  @Test
  void noMapRunsAgainAfterItsExecutorAndItsNodeDie() throws Exception {
    try (App app = startCluster()) {
      JavaPairRDD<Integer, byte[]> collected = WORK.write(app);
      JavaPairRDD<Integer, byte[]> combined =
          WORK.input(app).reduceByKey((first, second) -> first, WORK.reducers());
      WORK.check(combined);
      assertEquals(2 * WORK.maps(), daemons.proxy("n2").requests("/segments/"));

      ProcessHandle executor = executor(app);
      executor.destroyForcibly();
      executor.onExit().get();
      daemons.kill("n2");

      WORK.check(collected);
      WORK.check(combined);
      assertEquals(2 * WORK.maps(), app.mapTasks());

      // When output does go, the executor has the driver drop that, and no more, in both shuffles.
      daemons.loseEveryCopyOfMap(1);
      WORK.check(collected);
      int failures = app.fetchFailures().size();
      WORK.check(combined);
      assertEquals(failures, app.fetchFailures().size());
      assertEquals(2 * WORK.maps() + 2, app.mapTasks());
    }
  }

  @Test
  void eachProcessLogsInOnceAndShowsNoCredential(@TempDir Path events) throws Exception {
    long logged = Files.size(Support.log());
    StringBuilder shown = new StringBuilder();
    try (App app =
        startCluster(
            "spark.eventLog.enabled=true",
            "spark.eventLog.dir=" + events,
            "spark.eventLog.compress=false",
            "spark.log.level=DEBUG",
            // Spark's own hiding must not be what keeps them out.
            "spark.redaction.regex=^nothing$",
            Settings.RETRY_TIMEOUT + "=1ms")) {
      WORK.check(WORK.shuffle(app));
      assertEquals(2, daemons.requests("/v1/login"));
      daemons.answer("/segments/", 401, "{\"code\":\"unauthenticated\",\"message\":\"no\"}");
      assertThrows(SparkException.class, () -> WORK.shuffle(app).count());
      shown.append(app.spark.getConf().toDebugString());
    } finally {
      Configurator.reconfigure();
    }
    for (File file : Support.filesUnder(events.toFile())) {
      shown.append(Files.readString(file.toPath(), StandardCharsets.ISO_8859_1));
    }
    assertTrue(shown.indexOf("it refuses a fresh pass") > 0, "the event log has the failures");
    shown.append(Support.logSince(logged));
    Set<String> tokens = daemons.proxy("n1").tokens();
    assertTrue(tokens.contains(Files.readString(daemons.tokenFile()).strip()) && tokens.size() > 1);
    // Every token and pass starts like this.
    String start = "eyJhbGci";
    assertTrue(tokens.stream().allMatch(token -> token.startsWith(start)));
    assertEquals(-1, shown.indexOf(start));
  }

  @Test
  void dynamicAllocationFreesAnExecutorWhoseOutputIsStillNeeded() throws Exception {
    try (App app =
        startCluster(
            "spark.dynamicAllocation.enabled=true",
            "spark.dynamicAllocation.initialExecutors=1",
            "spark.dynamicAllocation.executorIdleTimeout=1s",
            "spark.decommission.enabled=true",
            "spark.storage.decommission.enabled=true",
            "spark.storage.decommission.shuffleBlocks.enabled=true")) {
      JavaPairRDD<Integer, byte[]> shuffled = WORK.write(app);
      // The tracker lists the driver too.
      Support.eventually(
          "no executor is left",
          () -> app.spark.sc().statusTracker().getExecutorInfos().length == 1);
      WORK.check(shuffled);
      assertEquals(WORK.maps(), app.mapTasks());
    }
  }

  @Test
  void aSpeculativeAttemptOvertakesAStuckUpload() throws Exception {
    try (App app =
        startCluster(
            "spark.speculation=true",
            "spark.speculation.quantile=0.5",
            "spark.speculation.efficiency.enabled=false",
            Settings.STALL_TIMEOUT + "=1h")) {
      // The first attempt commits, and never hears of it.
      daemons.proxy("n2").inject("?map=0&", FaultyProxy.Fault.HANG_RESPONSE, 0, 1);
      JavaFutureAction<List<Integer>> job =
          WORK.input(app)
              .filter(record -> record._1() < WORK.recordsPerMap())
              .mapValues(value -> TaskContext.get().attemptNumber())
              .partitionBy(new HashPartitioner(2))
              .values()
              .collectAsync();
      Support.eventually("the upload is stuck", () -> daemons.proxy("n2").injected() == 1);
      Process second = startExecutorOnAnotherHost(app);
      try {
        Support.eventually("the job ends", () -> job.isDone() || !second.isAlive());
        assertTrue(job.isDone(), "the second executor died");
        assertEquals(Collections.nCopies(WORK.recordsPerMap(), 1), job.get());
        Support.eventually(
            "the first attempt is killed",
            () -> app.tasks().stream().anyMatch(task -> task.taskInfo().killed()));
        assertTrue(app.tasks().stream().anyMatch(task -> task.taskInfo().speculative()));
      } finally {
        second.destroyForcibly().waitFor();
      }
    }
  }

  /** Spark speculates only on another host, and a local cluster's workers all share one name. */
  private static Process startExecutorOnAnotherHost(App app) throws Exception {
    Support.eventually("a task has ended", () -> !app.tasks().isEmpty());
    String taken = app.tasks().get(0).taskInfo().host();
    List<String> command =
        new ArrayList<>(
            List.of(
                ProcessHandle.current().info().command().orElseThrow(),
                "-Xmx1g",
                "-cp",
                CLASS_PATH));
    command.addAll(JVM_OPTIONS);
    command.addAll(List.of(JavaModuleOptions.defaultModuleOptions().split(" ")));
    command.addAll(
        List.of(
            "-Djava.io.tmpdir=" + System.getProperty("java.io.tmpdir"),
            "org.apache.spark.executor.CoarseGrainedExecutorBackend",
            "--driver-url",
            "spark://CoarseGrainedScheduler@127.0.0.1:"
                + app.spark.getConf().get("spark.driver.port"),
            "--executor-id",
            "99",
            "--cores",
            "1",
            "--app-id",
            app.spark.sc().applicationId(),
            "--hostname",
            taken.contains("localhost") ? "127.0.0.1" : "localhost"));
    return new ProcessBuilder(command)
        .redirectErrorStream(true)
        .redirectOutput(ProcessBuilder.Redirect.appendTo(Support.log().toFile()))
        .start();
  }
}
