package dev.shuffleboard.spark;

import java.io.IOException;
import java.io.InputStream;
import java.util.NoSuchElementException;
import org.apache.hc.core5.io.Closer;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.serializer.SerializerManager;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.ShuffleBlockId;
import scala.Product2;
import scala.Tuple2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/** Decodes a reduce task's streams into records. */
final class Records<K, C> extends AbstractIterator<Product2<K, C>> {
  private final BlockInput input;
  private final SerializerInstance serializer;
  private final SerializerManager wrappers = SparkEnv.get().serializerManager();
  private final TaskContext task;
  private final ShuffleReadMetricsReporter metrics;

  /** Only its type matters: that picks the compression setting. */
  private final BlockId blockId;

  private InputStream decoded;
  private Iterator<Tuple2<Object, Object>> records;
  private boolean finished;

  Records(
      BlockInput input,
      ShuffleDependency<K, ?, C> dependency,
      TaskContext task,
      ShuffleReadMetricsReporter metrics) {
    this.input = input;
    this.serializer = dependency.serializer().newInstance();
    this.blockId = new ShuffleBlockId(dependency.shuffleId(), 0, 0);
    this.task = task;
    this.metrics = metrics;
  }

  @Override
  public boolean hasNext() {
    return (records != null && records.hasNext()) || openNextStream();
  }

  @Override
  @SuppressWarnings("unchecked")
  public Product2<K, C> next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    metrics.incRecordsRead(1);
    return (Product2<K, C>) records.next();
  }

  /** Frees the codec's native memory when the task stops reading early. */
  void closeDecoder() {
    Closer.closeQuietly(decoded);
  }

  private boolean openNextStream() {
    // A deserializer closes its stream when it reaches the end.
    decoded = null;
    records = null;
    try {
      while (!finished && input.nextStream()) {
        decoded = wrappers.wrapStream(blockId, input);
        records = serializer.deserializeStream(decoded).asKeyValueIterator();
        if (records.hasNext()) {
          return true;
        }
      }
    } catch (IOException e) {
      throw Unchecked.raise(e);
    }
    if (!finished) {
      finished = true;
      task.taskMetrics().mergeShuffleReadMetrics();
    }
    return false;
  }
}
