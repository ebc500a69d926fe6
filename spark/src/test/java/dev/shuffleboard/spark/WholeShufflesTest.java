package dev.shuffleboard.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkException;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.junit.jupiter.api.Test;
import scala.Function1;
import scala.Tuple2;
import scala.collection.Iterator;

/** A loss that a task meets in one shuffle also hits another, which Spark can only rerun whole. */
class WholeShufflesTest extends WithDaemons {
  private static final Workload WORK = new Workload(2, 2, 49, 20);

  /** A task's closure is serialized, so it cannot hold them. */
  private static final AtomicReference<Daemons> TO_DAMAGE = new AtomicReference<>();

  @Test
  void aBarrierStageRunsAgainWithAllOfItsTasks() throws Exception {
    try (App app = start()) {
      JavaPairRDD<Integer, byte[]> ordinary = WORK.write(app);
      JavaPairRDD<Integer, byte[]> barrier =
          JavaPairRDD.fromJavaRDD(inBarrier(WORK.input(app).map(record -> record)))
              .partitionBy(new HashPartitioner(WORK.reducers()));
      WORK.check(barrier);
      daemons.loseEveryCopyOfMap(1);

      WORK.check(ordinary);
      WORK.check(barrier);

      assertEquals(2 * WORK.maps() + 1 + WORK.maps(), app.mapTasks());
    }
  }

  @Test
  void aResultNeverMixesTwoRunsOfAnIndeterminateStage() throws Exception {
    try (App app = start("spark.master=local[1]")) {
      // Spark knows the second repartition to be indeterminate. Here it always differs on a rerun.
      JavaPairRDD<Integer, Integer> indeterminate =
          WORK.input(app)
              .keys()
              .repartition(2)
              .repartition(2)
              .mapToPair(key -> new Tuple2<>(key + TaskContext.get().stageAttemptNumber(), key))
              .partitionBy(new HashPartitioner(2));
      JavaRDD<Integer> keys =
          WORK.shuffle(app)
              .zipPartitions(
                  indeterminate,
                  (ordinary, records) -> {
                    ordinary.forEachRemaining(unused -> {});
                    List<Integer> taken = new ArrayList<>();
                    records.forEachRemaining(record -> taken.add(record._2()));
                    Daemons victims = TO_DAMAGE.getAndSet(null);
                    if (victims != null) {
                      victims.loseEveryCopyOfMap(1);
                    }
                    return taken.iterator();
                  });
      TO_DAMAGE.set(daemons);

      try {
        assertEquals(
            IntStream.range(0, WORK.records()).boxed().toList(),
            keys.collect().stream().sorted().toList());
      } catch (Exception refused) {
        // Spark cannot take back a result that it has handed over.
        assertEquals(SparkException.class, refused.getClass());
        Support.assertMentions(refused, "indeterminate");
      }
      // Later patch releases guard the result themselves. Spark 3.5.0 needs this failure to do so.
      int shuffle = Workload.dependency(indeterminate).shuffleId();
      assertTrue(app.fetchFailures().stream().anyMatch(failure -> failure.shuffleId() == shuffle));
    }
  }

  private static <T> JavaRDD<T> inBarrier(JavaRDD<T> input) {
    return input
        .rdd()
        .barrier()
        .mapPartitions(
            (Function1<Iterator<T>, Iterator<T>> & Serializable) records -> records,
            false,
            input.classTag())
        .toJavaRDD();
  }
}
