package dev.shuffleboard.spark;

import java.util.List;
import java.util.Map;
import java.util.Set;

/** Decides where a segment is read from: first, and after each failure. */
final class Locator {
  private final Cluster cluster;

  Locator(Cluster cluster) {
    this.cluster = cluster;
  }

  /** The nodes that may have a copy. */
  List<String> places(WantedSegment segment) {
    return segment.holders;
  }

  /**
   * The holder to start with: this executor's own, else the least loaded. The turn breaks ties
   * differently for each reducer.
   */
  String firstChoice(List<String> holders, Map<String, Long> load, int turn) {
    Members members = cluster.members();
    String best = null;
    long bestCost = 0;
    for (int i = 0; i < holders.size(); i++) {
      String name = holders.get((int) (((long) turn + i) % holders.size()));
      Member node = members.named(name);
      long cost = cluster.settings.isOwnNode(name) ? -1 : load.getOrDefault(name, 0L);
      if (node == null || cluster.isSuspect(node.address)) {
        cost = Long.MAX_VALUE;
      }
      if (best == null || cost < bestCost) {
        best = name;
        bestCost = cost;
      }
    }
    return best;
  }

  /** The most promising node that is not down, or null if there is none for now. */
  Member choose(WantedSegment segment, String preferred, Set<Address> down) {
    Members members = cluster.members();
    Member best = null;
    int bestCost = Integer.MAX_VALUE;
    for (String name : places(segment)) {
      Member node = members.named(name);
      if (node == null || down.contains(node.address) || segment.isRuledOut(node.address)) {
        continue;
      }
      int cost =
          (cluster.isSuspect(node.address) ? 4 : 0)
              + 2 * segment.strikesOn(node.address)
              + (name.equals(preferred) ? 0 : 1);
      if (cost < bestCost) {
        best = node;
        bestCost = cost;
      }
    }
    return best;
  }

  boolean isWorthAsking(WantedSegment segment, Member node) {
    return segment.strikesOn(node.address) == 0 && places(segment).contains(node.name);
  }

  /** Whether every place has answered that it has no good copy, so that waiting cannot help. */
  boolean isLost(WantedSegment segment) {
    Members members = cluster.members();
    for (String name : places(segment)) {
      Member node = members.named(name);
      if (node == null || !segment.isRuledOut(node.address)) {
        return false;
      }
    }
    return true;
  }
}
