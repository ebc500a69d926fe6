package dev.shuffleboard.spark;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.ShuffleStatus;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.scheduler.TaskSchedulerImpl;
import scala.Option;
import scala.collection.Iterator;

/** The driver's view of which map output is still needed. */
final class Shuffles {
  /** No attempt has so low an id. */
  private static final long NOTHING = -1;

  private final MapOutputTrackerMaster tracker;

  /** Only for shuffles that the tracker still knows, which bounds it. */
  private final Map<Integer, Long> removedThrough = new ConcurrentHashMap<>();

  private volatile AtomicLong nextAttempt = new AtomicLong();

  Shuffles(MapOutputTrackerMaster tracker) {
    this.tracker = tracker;
  }

  void countAttemptsOf(TaskSchedulerImpl scheduler) {
    nextAttempt = scheduler.nextTaskId();
  }

  /** Gives up the output so far. The shuffle may be computed again, by later attempts. */
  void remove(int shuffle) {
    removedThrough.merge(shuffle, nextAttempt.get() - 1, Math::max);
    // SQL's cleanup leaves the statuses registered. A reuse would then discover the loss by fetch
    // failures, each of which also costs the other shuffles on the same holders their output.
    Option<ShuffleStatus> status = tracker.shuffleStatuses().get(shuffle);
    if (status.isDefined()) {
      status.get().removeOutputsByFilter(location -> true);
    }
  }

  /** The highest attempt whose output nobody needs, or a negative number. */
  long unneededThrough(int shuffle) {
    // Read first: if the shuffle is registered again after the check, its attempts are higher.
    long highest = nextAttempt.get() - 1;
    return tracker.containsShuffle(shuffle)
        ? removedThrough.getOrDefault(shuffle, NOTHING)
        : highest;
  }

  void forgetUnregistered() {
    removedThrough.keySet().removeIf(shuffle -> !tracker.containsShuffle(shuffle));
  }

  /** Newest first. */
  List<Integer> registered() {
    List<Integer> ids = new ArrayList<>();
    for (Iterator<Object> keys = tracker.shuffleStatuses().keysIterator(); keys.hasNext(); ) {
      ids.add((Integer) keys.next());
    }
    ids.sort(Comparator.reverseOrder());
    return ids;
  }

  /** By map index, with null for a map that has no output. */
  MapStatus[] outputs(int shuffle) {
    Option<ShuffleStatus> status = tracker.shuffleStatuses().get(shuffle);
    return status.isEmpty() ? new MapStatus[0] : status.get().withMapStatuses(MapStatus[]::clone);
  }

  /** Makes Spark compute these attempts' maps again when it next needs them. */
  void unregister(int shuffle, Set<Long> attempts) {
    Option<ShuffleStatus> status = tracker.shuffleStatuses().get(shuffle);
    MapStatus[] outputs = outputs(shuffle);
    for (int map = 0; map < outputs.length && status.isDefined(); map++) {
      if (outputs[map] != null && attempts.contains(outputs[map].mapId())) {
        status.get().removeMapOutput(map, outputs[map].location());
      }
    }
    tracker.incrementEpoch();
  }

  /** How many of the shuffle's finished maps have fewer holders than that. */
  int mapsWithFewerCopies(int shuffle, int copies) {
    int count = 0;
    for (MapStatus map : outputs(shuffle)) {
      if (map != null && Locations.holders(map.location()).size() < copies) {
        count++;
      }
    }
    return count;
  }
}
