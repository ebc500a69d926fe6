package dev.shuffleboard.spark;

import java.io.InterruptedIOException;

/** Packs one lane's chunks into batches, and ends a batch between segments where it can. */
final class Batcher {
  /** Takes a finished batch, and may block until there is room for it. */
  interface Sink {
    void put(Batch batch) throws InterruptedIOException;
  }

  private final Sink sink;
  private Batch batch;
  private boolean local;
  private boolean insideSegment;

  Batcher(Sink sink) {
    this.sink = sink;
  }

  /** Says whether the chunks that follow come from this executor's own node. */
  void setLocal(boolean local) {
    this.local = local;
  }

  /**
   * A batch with room for a chunk of the given length, out of so many bytes left of its segment.
   */
  Batch reserve(int length, long segmentBytesLeft) throws InterruptedIOException {
    if (batch != null) {
      long wanted = insideSegment ? length : segmentBytesLeft;
      if (batch.room() < wanted || batch.local != local) {
        flush();
      }
    }
    if (batch == null) {
      batch = new Batch(length, local);
    }
    return batch;
  }

  /** The reserved chunk has been filled in and verified. */
  void accept(int length, boolean startsBlock) {
    batch.accept(length, startsBlock);
    insideSegment = true;
  }

  void endSegment() {
    insideSegment = false;
  }

  void flush() throws InterruptedIOException {
    if (batch != null) {
      Batch full = batch;
      batch = null;
      full.continues = insideSegment;
      sink.put(full);
    }
  }
}
