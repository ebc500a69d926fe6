package dev.shuffleboard.spark;

import java.io.OutputStream;
import net.jpountz.lz4.LZ4BlockOutputStream;
import net.jpountz.lz4.LZ4Factory;
import net.jpountz.xxhash.XXHashFactory;
import org.apache.spark.SparkConf;
import org.apache.spark.io.CompressionCodec;
import org.apache.spark.io.CompressionCodec$;
import org.apache.spark.io.LZ4CompressionCodec;
import org.apache.spark.io.ZStdCompressionCodec;

/** How this application compresses and encrypts shuffle blocks. */
final class Encoding {
  /** The seed that Spark's LZ4 codec checks blocks with. */
  private static final int LZ4_SEED = 0x9747b28c;

  /** Whether encoded blocks that are joined end to end decode as one stream. */
  final boolean joinable;

  /** Null without compression. */
  private final CompressionCodec codec;

  private final int lz4BlockBytes;

  Encoding(SparkConf conf) {
    codec =
        Settings.isOn(conf, "spark.shuffle.compress", true)
            ? CompressionCodec$.MODULE$.createCodec(conf)
            : null;
    joinable =
        !Settings.isOn(conf, "spark.io.encryption.enabled", false)
            && (codec == null
                || CompressionCodec$.MODULE$.supportsConcatenationOfSerializedStreams(codec));
    lz4BlockBytes = (int) conf.getSizeAsBytes("spark.io.compression.lz4.blockSize", "32k");
  }

  /**
   * For joinable encodings only. Setting up a codec costs far more than compressing a tiny block,
   * so one stream serves all blocks where a flush leaves it ready for an independent start.
   */
  BlockEncoder encoder(OutputStream sink) {
    if (codec == null) {
      return new BlockEncoder(sink, out -> out, true);
    }
    if (codec.getClass() == LZ4CompressionCodec.class) {
      return new BlockEncoder(sink, this::flushableLz4, true);
    }
    if (codec.getClass() == ZStdCompressionCodec.class) {
      return new BlockEncoder(sink, codec::compressedContinuousOutputStream, true);
    }
    return new BlockEncoder(sink, codec::compressedOutputStream, false);
  }

  private OutputStream flushableLz4(OutputStream out) {
    return new LZ4BlockOutputStream(
        out,
        lz4BlockBytes,
        LZ4Factory.fastestInstance().fastCompressor(),
        XXHashFactory.fastestInstance().newStreamingHash32(LZ4_SEED).asChecksum(),
        true);
  }
}
