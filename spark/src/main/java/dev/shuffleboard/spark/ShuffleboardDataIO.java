package dev.shuffleboard.spark;

import java.util.Map;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.shuffle.api.ShuffleDataIO;
import org.apache.spark.shuffle.api.ShuffleDriverComponents;
import org.apache.spark.shuffle.api.ShuffleExecutorComponents;
import org.apache.spark.shuffle.api.ShuffleMapOutputWriter;

/**
 * Spark's storage hooks. {@link ShuffleboardManager} installs them, so users never name this class.
 */
public final class ShuffleboardDataIO implements ShuffleDataIO {
  public ShuffleboardDataIO(SparkConf conf) {}

  @Override
  public ShuffleDriverComponents driver() {
    SparkEnv env = SparkEnv.get();
    if (!(env.shuffleManager() instanceof ShuffleboardManager)) {
      throw new IllegalArgumentException(
          getClass().getName()
              + " needs spark.shuffle.manager="
              + ShuffleboardManager.class.getName());
    }
    return new Driver(env, ((ShuffleboardManager) env.shuffleManager()).plugin);
  }

  @Override
  public ShuffleExecutorComponents executor() {
    return new ShuffleExecutorComponents() {
      @Override
      public void initializeExecutor(String app, String executor, Map<String, String> settings) {}

      @Override
      public ShuffleMapOutputWriter createMapOutputWriter(
          int shuffle, long attempt, int partitions) {
        return StockWriter.destination();
      }
    };
  }
}
