package dev.shuffleboard.spark;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/** Since when this executor's readers have been waiting for each node. */
final class Absences {
  private static final class Absence {
    long began;
    long lastNoticed;
  }

  private final long tooLongNanos;
  private final long forgetNanos;
  private final Map<String, Absence> byNode = new HashMap<>();

  Absences(Settings settings) {
    tooLongNanos = TimeUnit.MILLISECONDS.toNanos(settings.lostAfterMillis);
    // A reader that waits for a node looks again sooner than this, even if each look stalls.
    forgetNanos =
        TimeUnit.MILLISECONDS.toNanos((long) settings.stallMillis + Search.TIMEOUT_MILLIS);
  }

  /** Notes that the nodes are away, and tells whether each has been for lostAfter. */
  synchronized boolean areAllTooLong(Set<String> nodes) {
    long now = System.nanoTime();
    // Nobody has looked for a while, so the node may have been back in between.
    byNode.values().removeIf(absence -> now - absence.lastNoticed > forgetNanos);
    boolean all = true;
    for (String node : nodes) {
      Absence absence = byNode.get(node);
      if (absence == null) {
        absence = new Absence();
        absence.began = now;
        byNode.put(node, absence);
      }
      absence.lastNoticed = now;
      all &= now - absence.began >= tooLongNanos;
    }
    return all;
  }

  synchronized void end(String node) {
    byNode.remove(node);
  }
}
