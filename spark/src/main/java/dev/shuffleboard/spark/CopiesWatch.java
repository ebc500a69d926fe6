package dev.shuffleboard.spark;

import java.util.concurrent.TimeUnit;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Option;

/** Warns in the driver's log when a stage's output has too few copies, at most once a minute. */
final class CopiesWatch extends SparkListener {
  private static final Logger LOG = LoggerFactory.getLogger(CopiesWatch.class);
  private static final long QUIET_NANOS = TimeUnit.MINUTES.toNanos(1);

  private final Cluster cluster;
  private final Shuffles shuffles;
  private long quietUntil = System.nanoTime();

  CopiesWatch(Cluster cluster, Shuffles shuffles) {
    this.cluster = cluster;
    this.shuffles = shuffles;
  }

  @Override
  public void onStageCompleted(SparkListenerStageCompleted event) {
    Option<Object> shuffle = event.stageInfo().shuffleDepId();
    if (shuffle.isEmpty() || quietUntil - System.nanoTime() > 0) {
      return;
    }
    int copies = cluster.members().copies;
    int maps = shuffles.mapsWithFewerCopies((Integer) shuffle.get(), copies);
    if (maps > 0) {
      quietUntil = System.nanoTime() + QUIET_NANOS;
      LOG.warn(
          "Shuffleboard stored {} map outputs of shuffle {} with fewer than {} copies, because too few"
              + " nodes could take them. Losing a node may run those maps again.",
          maps,
          shuffle.get(),
          copies);
    }
  }
}
