package dev.shuffleboard.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkException;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import scala.Tuple2;
import scala.collection.Seq;

/**
 * A shuffle whose answer is known. Record number i has key i and a value that follows from i, half
 * noise and half zeros.
 */
record Workload(int maps, int reducers, int recordsPerMap, int valueBytes) implements Serializable {
  /** Each block is more than one chunk. */
  static final Workload LARGE_BLOCKS = new Workload(4, 2, 2_000, 1_000);

  JavaPairRDD<Integer, byte[]> input(App app) {
    return app.spark
        .parallelize(IntStream.range(0, maps).boxed().toList(), maps)
        .flatMapToPair(
            map ->
                IntStream.range(map * recordsPerMap, (map + 1) * recordsPerMap)
                    .mapToObj(key -> new Tuple2<>(key, value(key)))
                    .iterator());
  }

  JavaPairRDD<Integer, byte[]> shuffle(App app) {
    return input(app).partitionBy(new HashPartitioner(reducers));
  }

  /** Runs only the map stage. */
  JavaPairRDD<Integer, byte[]> write(App app) throws SparkException {
    JavaPairRDD<Integer, byte[]> shuffled = shuffle(app);
    app.spark.sc().submitMapStage(dependency(shuffled)).get();
    return shuffled;
  }

  static ShuffleDependency<?, ?, ?> dependency(JavaPairRDD<?, ?> shuffled) {
    // The type of this list differs between Scala versions, so the call cannot be linked.
    try {
      Seq<?> dependencies =
          (Seq<?>) shuffled.rdd().getClass().getMethod("dependencies").invoke(shuffled.rdd());
      return (ShuffleDependency<?, ?, ?>) dependencies.iterator().next();
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Every record must arrive once, whole, at its own reducer. */
  void check(JavaPairRDD<Integer, byte[]> shuffled) {
    List<Integer> keys =
        new ArrayList<>(
            shuffled
                .map(
                    record -> {
                      assertEquals(record._1() % reducers, TaskContext.getPartitionId());
                      assertTrue(Arrays.equals(value(record._1()), record._2()));
                      return record._1();
                    })
                .collect());
    Collections.sort(keys);
    assertEquals(records(), keys.size());
    assertTrue(keys.equals(IntStream.range(0, records()).boxed().toList()), "a record came twice");
  }

  int records() {
    return maps * recordsPerMap;
  }

  byte[] value(int key) {
    byte[] noise = new byte[valueBytes / 2];
    new SplittableRandom(key).nextBytes(noise);
    return Arrays.copyOf(noise, valueBytes + key % 7);
  }
}
