package dev.shuffleboard.spark;

import java.util.Arrays;

/** Verified payload bytes from one node, on their way from a fetching thread to the task. */
final class Batch {
  final byte[] bytes;
  final boolean local;
  int length;

  /** The offsets at which blocks start. Bytes before the first continue the previous batch. */
  int[] blockStarts = new int[8];

  int blocks;

  /** Whether the last block may go on in the next batch of the same lane. */
  boolean continues;

  Batch(int capacity, boolean local) {
    this.bytes = capacity <= Pages.BYTES ? Pages.take() : new byte[capacity];
    this.local = local;
  }

  int room() {
    return bytes.length - length;
  }

  /** Takes in the bytes that were placed after the end. */
  void accept(int count, boolean startsBlock) {
    if (startsBlock) {
      if (blocks == blockStarts.length) {
        blockStarts = Arrays.copyOf(blockStarts, 2 * blocks);
      }
      blockStarts[blocks++] = length;
    }
    length += count;
  }
}
