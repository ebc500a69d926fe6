package dev.shuffleboard.spark;

import java.net.URI;
import java.net.URISyntaxException;
import java.util.Locale;

/** Where a daemon listens. */
final class Address {
  private static final int DEFAULT_PORT = 7337;

  final String host;
  final int port;
  private final String authority;

  private Address(String host, int port) {
    this.host = host;
    this.port = port;
    this.authority = host + ":" + port;
  }

  /** Takes a URL as people type it: in any case, and with or without scheme, port or last slash. */
  static Address parse(String text) {
    String url = text.strip().toLowerCase(Locale.ROOT);
    URI uri;
    try {
      uri = new URI(url.contains("://") ? url : "http://" + url).parseServerAuthority();
    } catch (URISyntaxException e) {
      throw new IllegalArgumentException("\"" + text + "\" is not a URL: " + e.getReason(), e);
    }
    if (!"http".equals(uri.getScheme())) {
      throw new IllegalArgumentException("\"" + text + "\" has a scheme other than http");
    }
    int port = uri.getPort() == -1 ? DEFAULT_PORT : uri.getPort();
    if (uri.getHost() == null
        || uri.getUserInfo() != null
        || uri.getQuery() != null
        || uri.getFragment() != null
        || !uri.getPath().replace("/", "").isEmpty()
        || port < 1
        || port > 65535) {
      throw new IllegalArgumentException("\"" + text + "\" is not of the form http://HOST:PORT");
    }
    return new Address(uri.getHost(), port);
  }

  String authority() {
    return authority;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Address && authority.equals(((Address) other).authority);
  }

  @Override
  public int hashCode() {
    return authority.hashCode();
  }

  @Override
  public String toString() {
    return "http://" + authority;
  }
}
