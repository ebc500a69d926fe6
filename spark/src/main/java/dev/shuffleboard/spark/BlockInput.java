package dev.shuffleboard.spark;

import java.io.IOException;
import java.io.InputStream;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.FetchFailedException;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.storage.BlockManagerId;

/**
 * A reduce task's verified bytes, as a series of streams: one for each block or, when blocks can be
 * joined, one for all. It runs on the task's thread, where metrics and fetch failures belong.
 */
final class BlockInput extends InputStream {
  private final Prefetcher prefetcher;
  private final ReadRange range;
  private final boolean joined;
  private final TaskContext task;
  private final ShuffleReadMetricsReporter metrics;

  private Batch batch;
  private int position;

  /** Where the next block starts, or the batch ends. */
  private int limit;

  private int nextBlock;
  private boolean open;
  private boolean exhausted;
  private long waitedNanos;

  BlockInput(
      Prefetcher prefetcher,
      ReadRange range,
      boolean joined,
      TaskContext task,
      ShuffleReadMetricsReporter metrics) {
    this.prefetcher = prefetcher;
    this.range = range;
    this.joined = joined;
    this.task = task;
    this.metrics = metrics;
  }

  /** Moves on to the next stream, if there is one. */
  boolean nextStream() throws IOException {
    while (hasBytes()) {
      if (joined) {
        throw new IOException(
            "The decoder of shuffle " + range.shuffle + " stopped before the end of its input");
      }
      // A codec may stop at its end mark, short of the block's last bytes.
      position = limit;
    }
    while (batch == null || position == batch.length) {
      if (!nextBatch()) {
        return false;
      }
    }
    nextBlock++;
    setLimit();
    open = true;
    return true;
  }

  @Override
  public int read() throws IOException {
    return hasBytes() ? batch.bytes[position++] & 0xFF : -1;
  }

  @Override
  public int read(byte[] into, int offset, int length) throws IOException {
    if (length == 0) {
      return 0;
    }
    if (!hasBytes()) {
      return -1;
    }
    int count = Math.min(length, limit - position);
    System.arraycopy(batch.bytes, position, into, offset, count);
    position += count;
    return count;
  }

  @Override
  public int available() {
    return open ? limit - position : 0;
  }

  private boolean hasBytes() throws IOException {
    while (open && position == limit) {
      open = limit == batch.length && (joined || batch.continues) && nextBatch();
    }
    return open;
  }

  private void setLimit() {
    limit = joined || nextBlock >= batch.blocks ? batch.length : batch.blockStarts[nextBlock];
  }

  private boolean nextBatch() throws IOException {
    Batch next = exhausted ? null : take();
    if (batch != null) {
      Pages.recycle(batch.bytes);
    }
    batch = next;
    exhausted = next == null;
    if (exhausted) {
      return false;
    }
    position = 0;
    nextBlock = 0;
    setLimit();
    if (batch.local) {
      metrics.incLocalBlocksFetched(batch.blocks);
      metrics.incLocalBytesRead(batch.length);
    } else {
      metrics.incRemoteBlocksFetched(batch.blocks);
      metrics.incRemoteBytesRead(batch.length);
    }
    return true;
  }

  private Batch take() throws IOException {
    long start = System.nanoTime();
    try {
      return prefetcher.take();
    } catch (IOException e) {
      task.killTaskIfInterrupted();
      if (e instanceof Download.SegmentLost) {
        Download.SegmentLost loss = (Download.SegmentLost) e;
        WantedSegment lost = loss.segment;
        BlockManagerId blamed = LossEndpoint.report(range.shuffle, loss, task::isInterrupted);
        task.killTaskIfInterrupted();
        throw Unchecked.raise(
            new FetchFailedException(
                blamed,
                range.shuffle,
                lost.attempt,
                lost.mapIndex,
                range.startPartition,
                e.getMessage(),
                null));
      }
      throw e;
    } finally {
      waitedNanos += System.nanoTime() - start;
      metrics.incFetchWaitTime(waitedNanos / 1_000_000);
      waitedNanos %= 1_000_000;
    }
  }
}
