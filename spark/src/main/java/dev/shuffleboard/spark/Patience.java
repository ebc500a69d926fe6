package dev.shuffleboard.spark;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** How long one piece of work keeps trying, and what went wrong on each node meanwhile. */
final class Patience {
  private static final long FIRST_PAUSE_MILLIS = 50;
  private static final long LONGEST_PAUSE_MILLIS = 2_000;

  /** Overload slows work down, so it gets this many retry timeouts. */
  private static final int BUSY_FACTOR = 10;

  /** A bucket's outage ends with all of its data there, so it gets this many times the patience. */
  private static final int BUCKET_FACTOR = 5;

  private final Cluster cluster;
  private final BooleanSupplier cancelled;
  private final long millis;
  private final Map<String, String> causes = new LinkedHashMap<>();
  private boolean counting;
  private long deadline;
  private boolean busy;
  private long busySince;
  private boolean excused;
  private boolean bucketAway;
  private long bucketAwaySince;
  private long pauseMillis = FIRST_PAUSE_MILLIS;

  Patience(Cluster cluster, long millis, BooleanSupplier cancelled) {
    this.millis = millis;
    this.cluster = cluster;
    this.cancelled = cancelled;
  }

  /** The clock starts at the first fault, so a slow transfer does not use up the retries. */
  void note(Member node, IOException fault) {
    startCounting();
    causes.put(node.name, node + ": " + Cluster.describe(fault));
  }

  /** A busy node may yet do the work, so the time for faults starts anew. */
  void noteBusy(String who) throws IOException {
    excuse();
    if (!busy) {
      busy = true;
      busySince = System.nanoTime();
    }
    long limit = (long) BUSY_FACTOR * cluster.settings.retryMillis;
    if (TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - busySince) > limit) {
      throw new IOException(
          "Shuffleboard is overloaded: "
              + who
              + " is still busy after "
              + limit
              + " ms, which is "
              + BUSY_FACTOR
              + " times "
              + Settings.RETRY_TIMEOUT);
    }
  }

  /** Notes that the object store is silent, and tells whether to go on waiting for it. */
  boolean awaitsBucket() {
    if (!bucketAway) {
      bucketAway = true;
      bucketAwaySince = System.nanoTime();
    }
    if (TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - bucketAwaySince)
        > BUCKET_FACTOR * millis) {
      return false;
    }
    excuse();
    return true;
  }

  /** There will be another round, however long the rest of this one takes. */
  private void excuse() {
    counting = false;
    excused = true;
  }

  /** Progress earns the whole time again. */
  void reset() {
    bucketAway = false;
    busy = false;
    counting = false;
    pauseMillis = FIRST_PAUSE_MILLIS;
  }

  boolean isExhausted() {
    return counting && deadline - System.nanoTime() <= 0;
  }

  /** Pauses and refreshes the members before another round. False once the time is up. */
  boolean awaitNextRound() throws IOException {
    Denied denial = cluster.denial();
    if (denial != null && denial.lasting && cluster.members() == Members.NONE) {
      throw shutOut();
    }
    if (excused) {
      excused = false;
      counting = false;
    }
    startCounting();
    if (isExhausted()) {
      return false;
    }
    long jittered = ThreadLocalRandom.current().nextLong(pauseMillis / 2, pauseMillis);
    Threads.await(new CompletableFuture<>(), jittered, cancelled);
    pauseMillis = Math.min(2 * pauseMillis, LONGEST_PAUSE_MILLIS);
    cluster.refresh(cancelled);
    checkCancelled();
    return true;
  }

  IOException shutOut() {
    return new IOException("Cannot use Shuffleboard: " + cluster.refreshFailure());
  }

  void checkCancelled() throws InterruptedIOException {
    if (cancelled.getAsBoolean() || Thread.currentThread().isInterrupted()) {
      throw new InterruptedIOException("The call to Shuffleboard was cancelled");
    }
  }

  /** Null if the node has not failed. */
  String causeOn(String node) {
    return causes.get(node);
  }

  String allCauses() {
    return causes.isEmpty() ? cluster.refreshFailure() : String.join("; ", causes.values());
  }

  private void startCounting() {
    if (!counting) {
      counting = true;
      deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(millis);
    }
  }
}
