package dev.shuffleboard.spark;

import java.io.IOException;
import java.io.OutputStream;

/** One HTTP request. Every call of the protocol is idempotent, so it may be sent again. */
final class Request {
  /** The most that one read or search may name. */
  static final int MAX_ATTEMPTS = 65_536;

  /** Writes the same bytes each time. A local fault must be unchecked, or the node is blamed. */
  interface Body {
    void writeTo(OutputStream out) throws IOException;
  }

  final String method;
  final String path;
  final long length;
  final Body body;

  Request(String method, String path, long length, Body body) {
    this.method = method;
    this.path = path;
    this.length = length;
    this.body = body;
  }

  Request(String method, String path, byte[] body) {
    this(method, path, body.length, out -> out.write(body));
  }

  Request(String method, String path) {
    this(method, path, new byte[0]);
  }
}
