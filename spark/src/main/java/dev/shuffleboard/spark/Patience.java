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

  private final Cluster cluster;
  private final BooleanSupplier cancelled;
  private final Map<String, String> causes = new LinkedHashMap<>();
  private boolean counting;
  private long deadline;
  private long pauseMillis = FIRST_PAUSE_MILLIS;

  Patience(Cluster cluster, BooleanSupplier cancelled) {
    this.cluster = cluster;
    this.cancelled = cancelled;
  }

  /** The clock starts at the first fault, so a slow transfer does not use up the retries. */
  void note(Member node, IOException fault) {
    startCounting();
    causes.put(node.name, node + ": " + Cluster.describe(fault));
  }

  /** Progress earns the whole time again. */
  void reset() {
    counting = false;
    pauseMillis = FIRST_PAUSE_MILLIS;
  }

  boolean isExhausted() {
    return counting && deadline - System.nanoTime() <= 0;
  }

  /** Pauses and refreshes the members before another round. False once the time is up. */
  boolean awaitNextRound() throws InterruptedIOException {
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
      deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(cluster.settings.retryMillis);
    }
  }
}
