package dev.shuffleboard.spark;

import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/** The chunk framing of docs/segment-format.md. An instance serves one thread. */
final class Chunks {
  static final int HEADER_BYTES = 12;
  static final int MAX_PAYLOAD_BYTES = 1 << 20;
  static final int END_MARK = 0xFFFFFFFF;

  private final CRC32C crc = new CRC32C();
  private final ByteBuffer identity = ByteBuffer.allocate(20);

  int checksum(long attempt, int number, int partition, byte[] payload, int offset, int length) {
    identity.putLong(0, attempt).putInt(8, number).putInt(12, partition).putInt(16, length);
    crc.reset();
    crc.update(identity.array(), 0, identity.capacity());
    crc.update(payload, offset, length);
    return (int) crc.getValue();
  }
}
