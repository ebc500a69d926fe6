package dev.shuffleboard.spark;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Consumer;

/**
 * Reads a daemon's answers. A chunk is passed on only if it has the right checksum and is the very
 * next one that Spark's list of blocks allows.
 */
final class ResponseParser {
  private static final int ANSWER_BYTES = 25;
  private static final int FOUND = 0;
  private static final int MISSING = 1;

  /** The node works, but its copy of one segment is no good. */
  static final class BadCopy extends IOException {
    private static final long serialVersionUID = 1;

    final transient WantedSegment segment;

    /** False if the bytes may have been damaged on the way. */
    final boolean certain;

    BadCopy(WantedSegment segment, boolean certain, String message) {
      super(message);
      this.segment = segment;
      this.certain = certain;
    }
  }

  private final Batcher batcher;
  private final Chunks chunks = new Chunks();
  private final ByteBuffer header = ByteBuffer.allocate(ANSWER_BYTES);
  private long progress;

  ResponseParser(Batcher batcher) {
    this.batcher = batcher;
  }

  /** Grows with every chunk taken and every segment completed. */
  long progress() {
    return progress;
  }

  static byte[] request(int startPartition, int endPartition, List<WantedSegment> segments) {
    ByteBuffer body = ByteBuffer.allocate(20 + Long.BYTES * segments.size());
    body.putInt(startPartition)
        .putInt(endPartition)
        .putLong(segments.get(0).taken)
        .putInt(segments.size());
    for (WantedSegment segment : segments) {
      body.putLong(segment.attempt);
    }
    return body.array();
  }

  /** Reports the bad copies that it can read past, and throws at any other. */
  void parse(InputStream in, List<WantedSegment> segments, Consumer<BadCopy> skipped)
      throws IOException {
    // No checksum covers an answer's length. What follows the answer proves that it was not short.
    WantedSegment unconfirmed = null;
    for (WantedSegment segment : segments) {
      readFully(in, header.array(), 0, ANSWER_BYTES);
      int status = header.get(0);
      long length = header.getLong(17);
      if (header.getLong(1) != segment.attempt || length < 0 || (status != FOUND && length != 0)) {
        throw new IOException("its answer for map attempt " + segment.attempt + " is malformed");
      }
      complete(unconfirmed);
      unconfirmed = null;
      if (status == FOUND) {
        readAnswer(in, segment, header.getLong(9), length);
        unconfirmed = segment;
        continue;
      }
      BadCopy absent =
          new BadCopy(segment, true, status == MISSING ? "it has no copy" : "its copy is damaged");
      if (segment.isPartlyTaken()) {
        // No other block may come between the two parts of this one.
        throw absent;
      }
      skipped.accept(absent);
    }
    if (in.read() != -1) {
      throw new IOException("its response goes on after the last answer");
    }
    complete(unconfirmed);
  }

  private void readAnswer(InputStream in, WantedSegment segment, long digest, long length)
      throws IOException {
    if (segment.taken > 0 && digest != segment.digest) {
      throw new BadCopy(segment, true, "its copy differs from the one that was partly read");
    }
    segment.digest = digest;
    for (long left = length; left > 0; ) {
      left -= readChunk(in, segment, left);
    }
    if (segment.blocksStarted < segment.partitions.length) {
      throw new BadCopy(
          segment, false, "its copy lacks partition " + segment.partitions[segment.blocksStarted]);
    }
  }

  private int readChunk(InputStream in, WantedSegment segment, long left) throws IOException {
    if (left <= Chunks.HEADER_BYTES) {
      throw new BadCopy(segment, false, "its copy ends inside a chunk");
    }
    readFully(in, header.array(), 0, Chunks.HEADER_BYTES);
    int partition = header.getInt(0);
    int length = header.getInt(4);
    if (length < 1 || length > Math.min(Chunks.MAX_PAYLOAD_BYTES, left - Chunks.HEADER_BYTES)) {
      throw new BadCopy(segment, false, "its copy has a chunk of impossible length");
    }
    int started = segment.blocksStarted;
    boolean startsBlock = started == 0 || partition != segment.partitions[started - 1];
    if (startsBlock
        && (started == segment.partitions.length || partition != segment.partitions[started])) {
      throw new BadCopy(
          segment,
          false,
          "its copy has partition " + partition + " where Spark lists none or another");
    }
    Batch batch = batcher.reserve(length, left);
    readFully(in, batch.bytes, batch.length, length);
    int number = startsBlock ? 0 : segment.nextChunkNumber;
    if (chunks.checksum(segment.attempt, number, partition, batch.bytes, batch.length, length)
        != header.getInt(8)) {
      throw new BadCopy(
          segment, false, "a chunk of partition " + partition + " fails its checksum");
    }
    batcher.accept(length, startsBlock);
    if (startsBlock) {
      segment.blocksStarted++;
      segment.nextChunkNumber = 0;
    }
    segment.advance(Chunks.HEADER_BYTES + length);
    progress++;
    return Chunks.HEADER_BYTES + length;
  }

  private void complete(WantedSegment segment) {
    if (segment != null) {
      segment.complete = true;
      batcher.endSegment();
      progress++;
    }
  }

  /** Never throws EOFException, which Spark's decoders take for a clean end. */
  private static void readFully(InputStream in, byte[] into, int offset, int length)
      throws IOException {
    if (in.readNBytes(into, offset, length) < length) {
      throw new IOException("its response ended early");
    }
  }
}
