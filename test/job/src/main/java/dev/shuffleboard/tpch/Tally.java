package dev.shuffleboard.tpch;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.spark.TaskFailedReason;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.SparkListenerTaskStart;
import org.apache.spark.scheduler.StageInfo;

/** Counts what Spark's scheduler really ran. */
final class Tally extends SparkListener {
  /** A stage that runs again gets a new id, so a map is known by its shuffle. */
  private record MapTask(Object shuffle, int partition) {}

  private final Map<Integer, Object> shuffleOfStage = new HashMap<>();
  private final Set<MapTask> finished = new HashSet<>();
  private int mapsRerun;
  private int failedTasks;
  private int executorsLost;
  private long recordsWritten;
  private long recordsRead;
  private long bytesWritten;

  synchronized Map<String, Object> counts() {
    return Map.of(
        "maps", finished.size(),
        "mapsRerun", mapsRerun,
        "failedTasks", failedTasks,
        "executorsLost", executorsLost,
        "recordsWritten", recordsWritten,
        "recordsRead", recordsRead,
        "bytesWritten", bytesWritten);
  }

  @Override
  public synchronized void onStageSubmitted(SparkListenerStageSubmitted event) {
    StageInfo stage = event.stageInfo();
    if (stage.shuffleDepId().isDefined()) {
      shuffleOfStage.put(stage.stageId(), stage.shuffleDepId().get());
    }
  }

  @Override
  public synchronized void onTaskStart(SparkListenerTaskStart event) {
    if (finished.contains(
        new MapTask(shuffleOfStage.get(event.stageId()), event.taskInfo().partitionId()))) {
      mapsRerun++;
    }
  }

  @Override
  public synchronized void onTaskEnd(SparkListenerTaskEnd event) {
    if (event.reason() instanceof TaskFailedReason) {
      failedTasks++;
      return;
    }
    recordsWritten += event.taskMetrics().shuffleWriteMetrics().recordsWritten();
    bytesWritten += event.taskMetrics().shuffleWriteMetrics().bytesWritten();
    recordsRead += event.taskMetrics().shuffleReadMetrics().recordsRead();
    Object shuffle = shuffleOfStage.get(event.stageId());
    if (shuffle != null) {
      finished.add(new MapTask(shuffle, event.taskInfo().partitionId()));
    }
  }

  @Override
  public synchronized void onExecutorRemoved(SparkListenerExecutorRemoved event) {
    executorsLost++;
  }
}
