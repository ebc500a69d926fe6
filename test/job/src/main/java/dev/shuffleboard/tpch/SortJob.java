package dev.shuffleboard.tpch;

import java.io.BufferedOutputStream;
import java.io.FileOutputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Comparator;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/** Stock Spark's side of test/sortbench: SortJob INPUT OUTPUT-DIR PARTITIONS. */
public final class SortJob {
  private static final int KEY_BYTES = 10;
  private static final int RECORD_BYTES = 100;

  private SortJob() {}

  public static void main(String[] args) {
    String output = args[1];
    // One JVM is Spark's quickest way to use two cores: no block crosses a socket.
    SparkConf conf =
        new SparkConf()
            .setMaster("local[2]")
            .set("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
            .registerKryoClasses(new Class<?>[] {byte[].class});
    try (JavaSparkContext spark = new JavaSparkContext(conf)) {
      long start = System.nanoTime();
      spark
          .binaryRecords(args[0], RECORD_BYTES)
          .mapToPair(
              record ->
                  new Tuple2<>(
                      Arrays.copyOf(record, KEY_BYTES),
                      Arrays.copyOfRange(record, KEY_BYTES, RECORD_BYTES)))
          .sortByKey(
              (Comparator<byte[]> & Serializable) Arrays::compareUnsigned,
              true,
              Integer.parseInt(args[2]))
          .foreachPartition(
              records -> {
                String file = String.format("%s/%05d", output, TaskContext.getPartitionId());
                try (OutputStream out =
                    new BufferedOutputStream(new FileOutputStream(file), 256 << 10)) {
                  while (records.hasNext()) {
                    Tuple2<byte[], byte[]> record = records.next();
                    out.write(record._1());
                    out.write(record._2());
                  }
                }
              });
      System.out.println("nanoseconds " + (System.nanoTime() - start));
    }
  }
}
