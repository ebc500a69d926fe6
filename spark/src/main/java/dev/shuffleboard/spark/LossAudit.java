package dev.shuffleboard.spark;

import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import org.apache.spark.scheduler.MapStatus;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds all lost output, in every shuffle, and unregisters it. Left to itself, Spark may learn of
 * only one lost holder set per stage attempt, and aborts the job at the fourth. For one thread.
 */
final class LossAudit {
  private static final Logger LOG = LoggerFactory.getLogger(LossAudit.class);
  static final int TIMEOUT_MILLIS = 60_000;

  private final Cluster cluster;
  private final Shuffles shuffles;
  private final WholeShuffles wholeShuffles;
  private final ExecutorService searchers = Threads.pool("audit-search", 8);
  private long lastBegan = System.nanoTime();
  private volatile boolean bucketWasSilent;

  LossAudit(Cluster cluster, Shuffles shuffles, WholeShuffles wholeShuffles) {
    this.wholeShuffles = wholeShuffles;
    this.cluster = cluster;
    this.shuffles = shuffles;
  }

  /**
   * Handles a reader's report from that time, and tells whether the attempt is now unregistered.
   * What a silent object store may hold counts as lost only if the reader has given up on it.
   */
  boolean settle(int shuffle, long attempt, boolean bucketGivenUp, long reportedAt) {
    if (attempts(shuffle).contains(attempt) && reportedAt - lastBegan >= 0) {
      lastBegan = System.nanoTime();
      audit(shuffle, bucketGivenUp);
    }
    if (bucketWasSilent && attempts(shuffle).contains(attempt)) {
      // Else the fetch failure would take along all output of the same holders.
      shuffles.unregister(shuffle, Set.of(attempt));
    }
    return !attempts(shuffle).contains(attempt);
  }

  private void audit(int reported, boolean bucketGivenUp) {
    bucketWasSilent = false;
    cluster.refresh(() -> false);
    Set<Integer> inOrder = new LinkedHashSet<>(List.of(reported));
    inOrder.addAll(shuffles.registered());
    Map<Integer, Set<Long>> lost = new ConcurrentHashMap<>();
    AtomicBoolean over = new AtomicBoolean();
    CompletableFuture<?>[] searches =
        inOrder.stream()
            .map(
                shuffle ->
                    CompletableFuture.runAsync(
                        () -> lost.put(shuffle, missing(shuffle, bucketGivenUp, over::get)),
                        searchers))
            .toArray(CompletableFuture<?>[]::new);
    Threads.await(CompletableFuture.allOf(searches), TIMEOUT_MILLIS, () -> false);
    over.set(true);
    // All at the end: the first gap fails running tasks, which starts Spark's retry.
    new TreeMap<>(lost)
        .forEach(
            (shuffle, attempts) -> {
              // Spark reruns a whole barrier stage, or rolls back the readers of an indeterminate
              // one, only for a fetch failure that names it. So those wait for their own.
              if (!attempts.isEmpty()
                  && (shuffle == reported || !wholeShuffles.contains(shuffle))) {
                shuffles.unregister(shuffle, attempts);
                LOG.warn(
                    "Shuffleboard lost {} map outputs of shuffle {}. Spark computes them again if it needs them.",
                    attempts.size(),
                    shuffle);
              }
            });
  }

  private Set<Long> missing(int shuffle, boolean bucketGivenUp, BooleanSupplier cancelled) {
    List<Long> attempts = attempts(shuffle);
    Set<Long> missing = new HashSet<>();
    for (int start = 0; start < attempts.size(); start += Request.MAX_ATTEMPTS) {
      List<Long> part =
          attempts.subList(start, Math.min(start + Request.MAX_ATTEMPTS, attempts.size()));
      Search search = Search.make(cluster, shuffle, part, shuffle, cancelled);
      if (search.isBucketSilent()) {
        bucketWasSilent = true;
      }
      if (bucketGivenUp || !search.isBucketSilent()) {
        missing.addAll(search.missing);
      }
    }
    return missing;
  }

  private List<Long> attempts(int shuffle) {
    return Arrays.stream(shuffles.outputs(shuffle))
        .filter(Objects::nonNull)
        .map(MapStatus::mapId)
        .collect(Collectors.toList());
  }
}
