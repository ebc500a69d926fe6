package dev.shuffleboard.tpch;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeoutException;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Joins TPC-H line items with their orders and sums them by ship mode: query 12 without its
 * filters, so that every row is shuffled and counts towards the answer.
 *
 * <p>The job pauses between the map stages and the join until a file appears. It reports on
 * standard output, in the lines that test/tpch reads.
 */
public final class TpchJob {
  private static final int PARTS_PER_TABLE = 8;
  private static final Duration LONGEST_PAUSE = Duration.ofMinutes(30);
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final String SUMMARY =
      """
      SELECT shipmode, count(*), count_if(late), count_if(priority IN ('1-URGENT', '2-HIGH')),
             sum(cents * (100 - discount))
      FROM joined GROUP BY shipmode
      """;

  private final Tally tally = new Tally();
  private final Map<String, Object> facts = new TreeMap<>();
  private String lastReport = "";

  private TpchJob() {}

  public static void main(String[] args) throws Exception {
    if (args.length != 2) {
      throw new IllegalArgumentException("usage: tpch-job.jar SCALE RESUME-FILE");
    }
    new TpchJob().run(Double.parseDouble(args[0]), Path.of(args[1]));
  }

  private void run(double scale, Path resumeFile) throws Exception {
    // A broadcast join would keep one side in the driver, where no kill reaches it.
    try (SparkSession spark =
        SparkSession.builder().config("spark.sql.autoBroadcastJoinThreshold", -1).getOrCreate()) {
      spark.sparkContext().addSparkListener(tally);
      facts.put(
          "shuffleManager", spark.sparkContext().getConf().get("spark.shuffle.manager", "sort"));
      report(spark, "mapping");

      Instant start = Instant.now();
      Dataset<Row> join =
          Tables.lineItems(spark, scale, PARTS_PER_TABLE)
              .join(Tables.orders(spark, scale, PARTS_PER_TABLE), "orderkey");
      // Adaptive execution runs both map stages to plan this RDD, and leaves the join for later.
      JavaRDD<Row> joined = join.javaRDD();
      facts.put("mapSeconds", secondsSince(start));
      pause(spark, resumeFile);

      report(spark, "joining");
      start = Instant.now();
      spark.createDataFrame(joined, join.schema()).createTempView("joined");
      List<String> rows =
          spark.sql(SUMMARY).collectAsList().stream()
              .map(row -> row.mkString("|"))
              .sorted()
              .toList();
      facts.put("joinSeconds", secondsSince(start));
      byte[] digest =
          MessageDigest.getInstance("SHA-256").digest(String.join("\n", rows).getBytes(UTF_8));
      facts.put("rows", rows);
      facts.put("digest", HexFormat.of().formatHex(digest, 0, 8));
      report(spark, "done");
    }
  }

  private void pause(SparkSession spark, Path resumeFile)
      throws IOException, InterruptedException, TimeoutException {
    Instant deadline = Instant.now().plus(LONGEST_PAUSE);
    do {
      if (Instant.now().isAfter(deadline)) {
        throw new TimeoutException(resumeFile + " did not appear within " + LONGEST_PAUSE);
      }
      // In local-cluster mode these are the executors.
      facts.put(
          "childProcesses", ProcessHandle.current().children().map(ProcessHandle::pid).toList());
      report(spark, "paused");
      Thread.sleep(200);
    } while (!Files.exists(resumeFile));
  }

  /** Prints the whole state, unless it is unchanged. */
  private void report(SparkSession spark, String phase) throws IOException, TimeoutException {
    spark.sparkContext().listenerBus().waitUntilEmpty(Duration.ofMinutes(2).toMillis());
    facts.put("phase", phase);
    // The list includes the driver.
    facts.put("executors", spark.sparkContext().statusTracker().getExecutorInfos().length - 1);
    facts.putAll(tally.counts());
    String report = JSON.writeValueAsString(facts);
    if (!report.equals(lastReport)) {
      System.out.println("TPCH " + report);
      lastReport = report;
    }
  }

  private static double secondsSince(Instant start) {
    return Duration.between(start, Instant.now()).toMillis() / 1000.0;
  }
}
