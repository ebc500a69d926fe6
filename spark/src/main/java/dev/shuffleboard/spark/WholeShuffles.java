package dev.shuffleboard.spark;

import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.rdd.DeterministicLevel;
import org.apache.spark.rdd.RDD;

/** Tells on the driver which shuffles cannot have single maps computed again. */
final class WholeShuffles {
  /** Weak, since Spark drops a shuffle only once its dependency is garbage. */
  private final Set<ShuffleDependency<?, ?, ?>> dependencies =
      Collections.newSetFromMap(new WeakHashMap<>());

  synchronized void consider(ShuffleDependency<?, ?, ?> dependency) {
    dependencies.add(dependency);
  }

  boolean contains(int shuffle) {
    RDD<?> input = inputOf(shuffle);
    return input != null
        && (input.isBarrier()
            || input.outputDeterministicLevel().equals(DeterministicLevel.INDETERMINATE()));
  }

  private synchronized RDD<?> inputOf(int shuffle) {
    for (ShuffleDependency<?, ?, ?> dependency : dependencies) {
      if (dependency.shuffleId() == shuffle) {
        return dependency.rdd();
      }
    }
    return null;
  }
}
