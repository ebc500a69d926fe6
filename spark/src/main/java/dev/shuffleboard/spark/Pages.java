package dev.shuffleboard.spark;

import java.util.ArrayDeque;
import java.util.Deque;

/** The one size of buffer that holds shuffle data, and a bounded stock of used ones. */
final class Pages {
  static final int SHIFT = 18;

  /** Large enough for cheap I/O, and too small to be a humongous object for G1. */
  static final int BYTES = 1 << SHIFT;

  private static final long STOCK_BYTES =
      Math.min(Runtime.getRuntime().maxMemory() / 32, 256 << 20);
  private static final Deque<byte[]> STOCK = new ArrayDeque<>();

  private Pages() {}

  /** The page may hold old data. */
  static byte[] take() {
    byte[] page;
    synchronized (STOCK) {
      page = STOCK.pollLast();
    }
    return page == null ? new byte[BYTES] : page;
  }

  static void recycle(byte[] page) {
    synchronized (STOCK) {
      if (page.length == BYTES && STOCK.size() < STOCK_BYTES / BYTES) {
        STOCK.addLast(page);
      }
    }
  }
}
