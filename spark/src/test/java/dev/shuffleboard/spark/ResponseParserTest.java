package dev.shuffleboard.spark;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ResponseParserTest {

  /** Random segments, with what a daemon would answer and what a reader must make of it. */
  private static final class Scene {
    final List<WantedSegment> wanted = new ArrayList<>();
    final Map<Long, byte[]> stored = new HashMap<>();
    final ByteArrayOutputStream payloads = new ByteArrayOutputStream();
    final ByteArrayOutputStream delivered = new ByteArrayOutputStream();
    final Batcher batcher =
        new Batcher(
            batch -> {
              delivered.write(batch.bytes, 0, batch.length);
              Pages.recycle(batch.bytes);
            });

    void add(long attempt, int[] listed, int[] held, Random random) {
      ByteArrayOutputStream segment = new ByteArrayOutputStream();
      for (int partition : held) {
        for (int number = 0, count = 1 + random.nextInt(3); number < count; number++) {
          byte[] payload =
              new byte
                  [random.nextInt(2_000) == 0 ? Chunks.MAX_PAYLOAD_BYTES : 1 + random.nextInt(20)];
          random.nextBytes(payload);
          payloads.writeBytes(payload);
          segment.writeBytes(chunk(attempt, number, partition, payload));
        }
      }
      stored.put(attempt, segment.toByteArray());
      wanted.add(new WantedSegment(null, List.of("n1"), attempt, 0, listed));
    }

    byte[] response() {
      ByteArrayOutputStream response = new ByteArrayOutputStream();
      for (WantedSegment segment : pending()) {
        byte[] chunks = stored.get(segment.attempt);
        int length = chunks.length - (int) segment.taken;
        response.writeBytes(
            ByteBuffer.allocate(25)
                .put((byte) 0)
                .putLong(segment.attempt)
                .putLong(42)
                .putLong(length)
                .array());
        response.write(chunks, (int) segment.taken, length);
      }
      return response.toByteArray();
    }

    List<WantedSegment> pending() {
      return wanted.stream().filter(segment -> !segment.complete).toList();
    }

    void parse(byte[] response) throws IOException {
      try {
        new ResponseParser(batcher)
            .parse(
                new ByteArrayInputStream(response),
                pending(),
                skipped -> {
                  throw Unchecked.raise(skipped);
                });
      } finally {
        batcher.flush();
      }
    }
  }

  private static byte[] chunk(long attempt, int number, int partition, byte[] payload) {
    int checksum = new Chunks().checksum(attempt, number, partition, payload, 0, payload.length);
    return ByteBuffer.allocate(12 + payload.length)
        .putInt(partition)
        .putInt(payload.length)
        .putInt(checksum)
        .put(payload)
        .array();
  }

  @Test
  void matchesTheDocumentedVector() {
    assertEquals(
        "0000000300000005eb7eda5868656c6c6f",
        HexFormat.of().formatHex(chunk(7, 0, 3, "hello".getBytes(StandardCharsets.UTF_8))));
  }

  static Stream<int[]> otherBlocksThanListed() {
    return Stream.of(
        new int[] {},
        new int[] {2},
        new int[] {5},
        new int[] {2, 3, 5},
        new int[] {2, 5, 6},
        new int[] {5, 2});
  }

  @ParameterizedTest
  @MethodSource("otherBlocksThanListed")
  void refusesMoreOrFewerBlocksThanSparkLists(int[] held) {
    Scene scene = new Scene();
    scene.add(1, new int[] {2, 5}, held, new Random(1));
    assertThrows(ResponseParser.BadCopy.class, () -> scene.parse(scene.response()));
    assertEquals(1, scene.pending().size());
  }

  @Test
  void refusesToResumeFromACopyWithAnotherDigest() {
    Scene scene = new Scene();
    scene.add(1, new int[] {2, 5}, new int[] {2, 5}, new Random(1));
    byte[] whole = scene.response();
    assertThrows(IOException.class, () -> scene.parse(Arrays.copyOf(whole, whole.length - 1)));
    byte[] rest = scene.response();
    rest[16]++;
    Support.assertMentions(
        assertThrows(ResponseParser.BadCopy.class, () -> scene.parse(rest)), "differs");
  }

  @Test
  void damageYieldsAPrefixAndResumingYieldsTheRest() throws IOException {
    int failures = 0;
    for (int seed = 0; seed < 5_000; seed++) {
      Random random = new Random(seed);
      Scene scene = new Scene();
      for (int i = 0, count = 1 + random.nextInt(3); i < count; i++) {
        int[] partitions = random.ints(1 + random.nextInt(3), 0, 9).distinct().sorted().toArray();
        scene.add((1L << 33) + i, partitions, partitions, random);
      }
      byte[] expected = scene.payloads.toByteArray();
      byte[] whole = scene.response();
      byte[] damaged = damage(whole, random);
      try {
        scene.parse(damaged);
      } catch (IOException e) {
        failures++;
        assertFalse(e instanceof EOFException, "seed " + seed);

        // A damaged digest rightly blocks the resume, which another test covers.
        scene.wanted.forEach(segment -> segment.digest = 42);
        if (!Arrays.equals(
            Arrays.copyOf(expected, scene.delivered.size()), scene.delivered.toByteArray())) {
          // Nothing marks a block's last chunk, so only the answer's length shows that exactly that
          // chunk was cut out. The read must then never complete.
          assertTrue(whole.length - damaged.length > Chunks.HEADER_BYTES, "seed " + seed);
          assertThrows(IOException.class, () -> scene.parse(scene.response()), "seed " + seed);
          continue;
        }
        scene.parse(scene.response());
      }
      assertEquals(List.of(), scene.pending(), "seed " + seed);
      assertArrayEquals(expected, scene.delivered.toByteArray(), "seed " + seed);
    }
    assertTrue(failures > 4_000, failures + " failures");
  }

  private static byte[] damage(byte[] response, Random random) {
    int at = random.nextInt(response.length);
    int span = Math.min(1 + random.nextInt(33), response.length - at);
    ByteBuffer damaged = ByteBuffer.allocate(response.length + span);
    switch (random.nextInt(6)) {
      case 0 -> damaged.put(response, 0, at);
      case 1 -> damaged.put(response).put(at, (byte) (response[at] ^ (1 << random.nextInt(8))));
      case 2 -> damaged.put(response, 0, at).put(response, at + span, response.length - at - span);
      case 3 -> damaged.put(response, 0, at + span).put(response, at, response.length - at);
      case 4 -> damaged.put(response).put(at, new byte[span]);
      // The first answer's length is cut, now and then to the very end of a chunk.
      default -> damaged.put(response).putLong(17, Math.max(0, damaged.getLong(17) - 12 - span));
    }
    return Arrays.copyOf(damaged.array(), damaged.position());
  }
}
