package dev.shuffleboard.tpch;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.xxhash64;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeoutException;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.XXH64;

/**
 * Shuffles rows that do not compress, with the same number in every block, and checks each on
 * arrival.
 *
 * <p>test/tierbench drives it. Step N begins when the file STEPS-N appears, and prints one line.
 * Step 0 is a warm-up, step 1 the map stage, and each later one a reduce stage.
 */
public final class BlocksJob {
  private static final int COLUMNS = 12;
  private static final int SPARK_HASH_SEED = 42;
  private static final Duration LONGEST_PAUSE = Duration.ofMinutes(30);
  private static final ObjectMapper JSON = new ObjectMapper();

  private final SparkSession spark;
  private final String steps;
  private final Tally tally = new Tally();
  private int step;
  private Instant stepBegan;

  private BlocksJob(SparkSession spark, String steps) {
    this.spark = spark;
    this.steps = steps;
    spark.sparkContext().addSparkListener(tally);
  }

  public static void main(String[] args) throws Exception {
    if (args.length != 5) {
      throw new IllegalArgumentException("usage: MAPS REDUCERS ROWS-PER-BLOCK READS STEPS");
    }
    try (SparkSession spark = SparkSession.builder().getOrCreate()) {
      new BlocksJob(spark, args[4])
          .run(
              Integer.parseInt(args[0]),
              Integer.parseInt(args[1]),
              Integer.parseInt(args[2]),
              Integer.parseInt(args[3]));
    }
  }

  private void run(int maps, int reducers, int rowsPerBlock, int reads) throws Exception {
    beginStep();
    JavaRDD<InternalRow> warmUp = write(Math.max(1, maps / 20), reducers, rowsPerBlock);
    read(warmUp);
    warmUp.rdd().cleanShuffleDependencies(true);
    endStep(Map.of());

    beginStep();
    JavaRDD<InternalRow> shuffled = write(maps, reducers, rowsPerBlock);
    endStep(Map.of());

    for (int i = 0; i < reads; i++) {
      beginStep();
      long[] sums = read(shuffled);
      endStep(Map.of("rows", sums[0], "idSquares", sums[1]));
    }
  }

  /** Adaptive execution runs the map stage to plan this RDD. */
  private JavaRDD<InternalRow> write(int maps, int reducers, int rowsPerBlock) {
    Column[] columns = new Column[COLUMNS];
    columns[0] = col("id");
    for (int i = 1; i < COLUMNS; i++) {
      columns[i] = xxhash64(col("id"), lit(i));
    }
    return spark
        .range(0, (long) maps * reducers * rowsPerBlock, 1, maps)
        .select(columns)
        .repartitionById(reducers, col("id").mod(reducers).cast("int"))
        .queryExecution()
        .toRdd()
        .toJavaRDD();
  }

  /** Returns the number of rows, and the sum of their squared ids modulo 2^64. */
  private static long[] read(JavaRDD<InternalRow> shuffled) {
    int reducers = shuffled.getNumPartitions();
    return shuffled
        .mapPartitions(rows -> List.of(check(rows, reducers)).iterator())
        .reduce((a, b) -> new long[] {a[0] + b[0], a[1] + b[1]});
  }

  private static long[] check(Iterator<InternalRow> rows, int reducers) {
    int reducer = TaskContext.getPartitionId();
    long[] sums = new long[2];
    while (rows.hasNext()) {
      InternalRow row = rows.next();
      long id = row.getLong(0);
      long seed = XXH64.hashLong(id, SPARK_HASH_SEED);
      boolean right = id % reducers == reducer;
      for (int i = 1; i < COLUMNS; i++) {
        right &= row.getLong(i) == XXH64.hashInt(i, seed);
      }
      if (!right) {
        throw new IllegalStateException("reducer " + reducer + " got the wrong row " + row);
      }
      sums[0]++;
      sums[1] += id * id;
    }
    return sums;
  }

  private void beginStep() throws InterruptedException, TimeoutException {
    Path signal = Path.of(steps + "-" + step);
    Instant deadline = Instant.now().plus(LONGEST_PAUSE);
    while (!Files.exists(signal)) {
      if (Instant.now().isAfter(deadline)) {
        throw new TimeoutException(signal + " did not appear within " + LONGEST_PAUSE);
      }
      Thread.sleep(10);
    }
    stepBegan = Instant.now();
  }

  private void endStep(Map<String, Object> results) throws Exception {
    Map<String, Object> facts = new TreeMap<>(results);
    facts.put("seconds", Duration.between(stepBegan, Instant.now()).toMillis() / 1000.0);
    spark.sparkContext().listenerBus().waitUntilEmpty(Duration.ofMinutes(2).toMillis());
    facts.putAll(tally.counts());
    facts.put(
        "childProcesses", ProcessHandle.current().children().map(ProcessHandle::pid).toList());
    System.out.println("STEP " + step++ + " " + JSON.writeValueAsString(facts));
  }
}
