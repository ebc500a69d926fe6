package dev.shuffleboard.spark;

/** What a reduce task reads: half-open ranges of map indexes and of partitions. */
final class ReadRange {
  final int shuffle;
  final int startMap;
  final int endMap;
  final int startPartition;
  final int endPartition;

  ReadRange(int shuffle, int startMap, int endMap, int startPartition, int endPartition) {
    this.shuffle = shuffle;
    this.startMap = startMap;
    this.endMap = endMap;
    this.startPartition = startPartition;
    this.endPartition = endPartition;
  }
}
