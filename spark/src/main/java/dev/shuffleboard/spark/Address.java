package dev.shuffleboard.spark;

import java.net.URI;
import java.net.URISyntaxException;
import java.util.Locale;

/** Where a daemon listens. */
final class Address {
  private static final int DEFAULT_PORT = 7337;

  final String host;
  final int port;
  final boolean tls;

  /** The name that the daemon's certificate must have. */
  final String certifiedName;

  private final String authority;

  private Address(String host, int port, boolean tls, String certifiedName) {
    this.tls = tls;
    this.certifiedName = certifiedName;
    this.host = host;
    this.port = port;
    this.authority = host + ":" + port;
  }

  /** Takes a URL as people type it: in any case, and with or without scheme, port or last slash. */
  static Address parse(String text, boolean tlsByDefault) {
    String url = text.strip().toLowerCase(Locale.ROOT);
    String scheme = tlsByDefault ? "https://" : "http://";
    URI uri;
    try {
      uri = new URI(url.contains("://") ? url : scheme + url).parseServerAuthority();
    } catch (URISyntaxException e) {
      throw new IllegalArgumentException("\"" + text + "\" is not a URL: " + e.getReason(), e);
    }
    boolean tls = "https".equals(uri.getScheme());
    if (!tls && !"http".equals(uri.getScheme())) {
      throw new IllegalArgumentException("\"" + text + "\" has a scheme other than https or http");
    }
    int port = uri.getPort() == -1 ? DEFAULT_PORT : uri.getPort();
    if (uri.getHost() == null
        || uri.getUserInfo() != null
        || uri.getQuery() != null
        || uri.getFragment() != null
        || !uri.getPath().replace("/", "").isEmpty()
        || port < 1
        || port > 65535) {
      throw new IllegalArgumentException("\"" + text + "\" is not of the form https://HOST:PORT");
    }
    return new Address(uri.getHost(), port, tls, uri.getHost());
  }

  /** A member is reached as the endpoint is, so no list can turn TLS off. */
  static Address ofMember(String url, boolean tls, String serverName) {
    Address listed = parse(url, tls);
    return new Address(
        listed.host, listed.port, tls, serverName.isEmpty() ? listed.host : serverName);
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
    return (tls ? "https://" : "http://") + authority;
  }
}
