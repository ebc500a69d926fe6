package dev.shuffleboard.spark;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** Reads a daemon's JSON answers. */
final class Json {
  private static final int MAX_BYTES = 16 << 20;

  private Json() {}

  /** An answer of the wrong shape becomes an IOException, like any other fault of a node. */
  static <T> T read(InputStream body, Function<JsonObject, T> convert) throws IOException {
    String text = new String(body.readNBytes(MAX_BYTES), StandardCharsets.UTF_8);
    try {
      return convert.apply(JsonParser.parseString(text).getAsJsonObject());
    } catch (RuntimeException e) {
      // The cause can quote the answer, which can hold a pass.
      throw new IOException("the answer is not a Shuffleboard node's");
    }
  }

  /** Go writes an empty list as null. */
  static Iterable<JsonElement> list(JsonObject object, String field) {
    JsonElement value = object.get(field);
    return value == null || value.isJsonNull() ? List.of() : value.getAsJsonArray();
  }

  static List<String> strings(JsonObject object, String field) {
    List<String> strings = new ArrayList<>();
    list(object, field).forEach(element -> strings.add(element.getAsString()));
    return strings;
  }
}
