package dev.shuffleboard.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaPairRDD;
import org.junit.jupiter.api.Test;

/** When data really is gone, Spark computes just that again, after one failed stage attempt. */
class LossTest extends WithDaemons {
  private static final Workload WORK = new Workload(24, 1, 48, 20);

  @Test
  void halfOfTwelveNodesDieAtOnce() throws Exception {
    replaceDaemons(12, "--repair-after", "1h");
    // One reducer sees one dead holder set per attempt, and Spark gives up at the fourth.
    try (App app = start("spark.master=local[1]", Settings.LOST_AFTER + "=1s")) {
      JavaPairRDD<Integer, byte[]> twice =
          WORK.input(app).partitionBy(new HashPartitioner(24)).partitionBy(new HashPartitioner(1));
      WORK.check(twice);
      List<List<String>> holders =
          Stream.of(0, 1)
              .flatMap(shuffle -> app.statuses(shuffle).stream())
              .map(status -> Locations.holders(status.location()))
              .toList();
      Set<String> victims = worstHalf(holders);
      List<List<String>> lost = holders.stream().filter(victims::containsAll).toList();
      assertTrue(Set.copyOf(lost).size() >= 4, lost.toString());

      victims.forEach(daemons::kill);
      WORK.check(twice);
      assertEquals(1, app.fetchFailures().size());
      assertEquals(holders.size() + lost.size(), app.mapTasks());
    }
  }

  private Set<String> worstHalf(List<List<String>> holders) {
    List<String> names = List.copyOf(daemons.names());
    return IntStream.range(0, 1 << names.size())
        .filter(bits -> Integer.bitCount(bits) == names.size() / 2)
        .mapToObj(
            bits ->
                names.stream()
                    .filter(name -> (bits >> names.indexOf(name) & 1) == 1)
                    .collect(Collectors.toSet()))
        .max(Comparator.comparing(victims -> holders.stream().filter(victims::containsAll).count()))
        .orElseThrow();
  }

  @Test
  void oneLostSegmentFailsAtOnceAndCostsOneMap() throws Exception {
    try (App app = start(Settings.NODE + "=n1", Settings.LOST_AFTER + "=1h")) {
      JavaPairRDD<Integer, byte[]> shuffled = WORK.write(app);
      daemons.deleteEveryCopyOfMap(5);
      WORK.check(shuffled);
      assertEquals(5, app.fetchFailures().get(0).mapIndex());
      assertEquals(WORK.maps() + 1, app.mapTasks());
    }
  }

  @Test
  void theWaitForANodeIsCountedOnceForAllTasks() throws Exception {
    SparkConf conf =
        new SparkConf(false).set(Settings.ENDPOINT, "unused").set(Settings.LOST_AFTER, "1ms");
    DriverConf.prepare(conf, Map.of());
    Absences absences = new Absences(new Settings(conf, Map.of()));
    assertFalse(absences.areAllTooLong(Set.of("a", "b")));
    Support.eventually(
        "both have been away too long", () -> absences.areAllTooLong(Set.of("a", "b")));
    assertTrue(absences.areAllTooLong(Set.of("a")));
    assertFalse(absences.areAllTooLong(Set.of("a", "c")));
    absences.end("a");
    assertFalse(absences.areAllTooLong(Set.of("a")));
  }
}
