package dev.shuffleboard.spark;

import java.io.IOException;
import java.io.InputStream;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.HttpEntity;

/** A final HTTP response, with its body still to read. */
final class Response {
  final int status;
  final InputStream body;
  private final boolean closes;

  Response(ClassicHttpResponse message) throws IOException {
    HttpEntity entity = message.getEntity();
    status = message.getCode();
    body = entity == null ? InputStream.nullInputStream() : entity.getContent();
    closes = message.containsHeader("Connection");
  }

  /** For after the body has been read. */
  boolean leavesConnectionUsable() throws IOException {
    return body.read() == -1 && !closes;
  }
}
