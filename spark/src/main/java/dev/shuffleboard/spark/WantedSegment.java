package dev.shuffleboard.spark;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.storage.BlockManagerId;

/** The blocks that a reduce task needs from one map attempt, and how far it has got with them. */
final class WantedSegment {
  /** A bad chunk may have been damaged on the way, so a copy gets a second chance. */
  private static final int CHANCES = 2;

  final BlockManagerId location;
  final List<String> holders;
  final long attempt;
  final int mapIndex;

  /** The non-empty blocks according to Spark, in rising order. */
  final int[] partitions;

  /** Bytes of whole, verified chunks, headers included. */
  long taken;

  long digest;
  int blocksStarted;
  int nextChunkNumber;
  boolean complete;

  /** Whether any copy has sent bytes that were wrong. */
  boolean sawDamage;

  /** By address, since a name that has moved may lead to a good copy after all. */
  private Map<Address, Integer> strikes = Map.of();

  WantedSegment(
      BlockManagerId location, List<String> holders, long attempt, int mapIndex, int[] partitions) {
    this.location = location;
    this.holders = holders;
    this.attempt = attempt;
    this.mapIndex = mapIndex;
    this.partitions = partitions;
  }

  void strike(Address copy, boolean certain) {
    strikes = new HashMap<>(strikes);
    strikes.merge(copy, certain ? CHANCES : 1, Integer::sum);
  }

  void pardon() {
    strikes = Map.of();
  }

  int strikesOn(Address copy) {
    return strikes.getOrDefault(copy, 0);
  }

  boolean isRuledOut(Address copy) {
    return strikesOn(copy) >= CHANCES;
  }

  /** A copy that was bad at an earlier chunk may be good from here on. */
  void advance(int chunkBytes) {
    taken += chunkBytes;
    nextChunkNumber++;
    pardon();
  }

  boolean isPartlyTaken() {
    return taken > 0 && !complete;
  }
}
