package dev.shuffleboard.spark;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BooleanSupplier;

/**
 * Runs a reduce task's downloads ahead of it, in a few lanes. A lane is a thread with one
 * connection and its own part of the byte budget, so the lane that the task waits for is never
 * starved by the others.
 */
final class Prefetcher {
  private static final int MAX_LANES = 8;
  private static final int KILL_CHECK_MILLIS = 100;

  /** Bounded by the lanes of the tasks that are running. */
  private static final ExecutorService THREADS =
      Executors.newCachedThreadPool(Threads.named("fetch"));

  private final Plugin plugin;
  private final ReadRange range;
  private final BooleanSupplier killed;
  private final Deque<ReadPlan.Share> shares;
  private final List<Lane> lanes = new ArrayList<>();
  private final long bytesPerLane;

  private int running;
  private int current;
  private boolean stayInLane;
  private Throwable failure;
  private volatile boolean stopped;

  Prefetcher(Plugin plugin, ReadRange range, List<ReadPlan.Share> shares, BooleanSupplier killed) {
    this.plugin = plugin;
    this.range = range;
    this.killed = killed;
    this.shares = new ArrayDeque<>(shares);
    Settings settings = plugin.cluster.settings;
    // Besides its queue, a lane holds the page that it is filling.
    long affordable =
        Math.min(settings.maxBytesInFlight / (2 * Pages.BYTES), settings.maxRequestsInFlight);
    running = (int) Math.min(shares.size(), Math.max(1, Math.min(affordable, MAX_LANES)));
    bytesPerLane = settings.maxBytesInFlight / Math.max(1, running) - Pages.BYTES;
    for (int i = 0; i < running; i++) {
      lanes.add(new Lane());
    }
  }

  void start() {
    lanes.forEach(THREADS::execute);
  }

  /** The next batch, or null after the last. Once it has failed, it always does. */
  synchronized Batch take() throws IOException {
    while (true) {
      if (failure instanceof Download.SegmentLost) {
        throw (Download.SegmentLost) failure;
      }
      if (failure != null) {
        throw new IOException(
            "Cannot read shuffle " + range.shuffle + ": " + failure.getMessage(), failure);
      }
      checkCancelled();
      for (int tried = 0; tried < (stayInLane ? 1 : lanes.size()); tried++) {
        if (!stayInLane) {
          current = (current + 1) % lanes.size();
        }
        Lane lane = lanes.get(current);
        Batch batch = lane.queue.poll();
        if (batch != null) {
          lane.queuedBytes -= batch.bytes.length;
          stayInLane = batch.continues;
          notifyAll();
          return batch;
        }
      }
      if (running == 0) {
        return null;
      }
      pause();
    }
  }

  /** Cancels what is under way. */
  synchronized void stop() {
    stopped = true;
    lanes.forEach(lane -> lane.queue.clear());
    notifyAll();
  }

  private boolean isCancelled() {
    return stopped || killed.getAsBoolean();
  }

  private void checkCancelled() throws InterruptedIOException {
    if (isCancelled()) {
      throw new InterruptedIOException("The read of shuffle " + range.shuffle + " was cancelled");
    }
  }

  private void pause() throws InterruptedIOException {
    try {
      wait(KILL_CHECK_MILLIS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("The read of shuffle " + range.shuffle + " was interrupted");
    }
  }

  private synchronized ReadPlan.Share nextShare() {
    return shares.poll();
  }

  private synchronized void enqueue(Lane lane, Batch batch) throws InterruptedIOException {
    checkCancelled();
    while (!lane.queue.isEmpty() && lane.queuedBytes + batch.bytes.length > bytesPerLane) {
      pause();
      checkCancelled();
    }
    lane.queue.add(batch);
    lane.queuedBytes += batch.bytes.length;
    notifyAll();
  }

  private synchronized void finishLane(Throwable laneFailure) {
    running--;
    if (laneFailure != null && !stopped) {
      failure = laneFailure;
      stop();
    }
    notifyAll();
  }

  private final class Lane implements Runnable {
    private final Deque<Batch> queue = new ArrayDeque<>();
    private long queuedBytes;

    @Override
    public void run() {
      try {
        for (ReadPlan.Share share = nextShare(); share != null; share = nextShare()) {
          new Download(
                  plugin, range, share, batch -> enqueue(this, batch), Prefetcher.this::isCancelled)
              .run();
        }
        finishLane(null);
      } catch (Throwable e) {
        finishLane(e);
      }
    }
  }
}
