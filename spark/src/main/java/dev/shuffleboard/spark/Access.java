package dev.shuffleboard.spark;

import java.io.IOException;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes calls with this process's credentials, and keeps those fresh. */
final class Access implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Access.class);

  private final Settings settings;
  private final Trust trust;
  private final Transport transport;
  private final Login login;

  Access(Settings settings, boolean isDriver) {
    this.settings = settings;
    this.trust = new Trust(settings);
    this.transport = new Transport(trust);
    this.login = new Login(settings, transport, isDriver);
  }

  /** On the driver, it is settled once any call has succeeded. */
  String namespace() {
    return login.namespace();
  }

  <T> T call(
      Address node,
      Request request,
      int stallMillis,
      BooleanSupplier cancelled,
      Transport.Reader<T> reader)
      throws IOException {
    String pass = login.pass(node, cancelled);
    for (boolean first = true; ; first = false) {
      try {
        return transport.call(node, request, pass, stallMillis, cancelled, reader);
      } catch (Refusal e) {
        if (!Refusal.isUnauthenticated(e)) {
          throw e;
        }
        String refused = pass;
        pass = first ? login.replace(refused, node, cancelled) : refused;
        if (pass.equals(refused)) {
          throw Denied.forNow("it refuses a fresh pass: " + e.getMessage());
        }
      }
    }
  }

  /** Asks the first of the nodes that answers for the authorities, and for a new pass if due. */
  void refresh(List<Member> nodes, int stallMillis) {
    if (settings.tls) {
      try {
        trust.rereadFile();
      } catch (Denied e) {
        LOG.warn("Keeping Shuffleboard's authorities as they are: {}", e.getMessage());
      }
      refreshAuthorities(nodes, stallMillis);
    }
    for (int i = 0; i < nodes.size() && login.isDue(); i++) {
      try {
        login.renew(nodes.get(i).address);
      } catch (Denied e) {
        // Asking the other nodes too would only add to an API server's trouble.
        LOG.warn("Keeping the Shuffleboard pass until the next try: {}", e.getMessage());
        return;
      } catch (IOException e) {
        LOG.debug("Cannot log in at {}", nodes.get(i).address, e);
      }
    }
  }

  private void refreshAuthorities(List<Member> nodes, int stallMillis) {
    Request request = new Request("GET", "/v1/authorities");
    Transport.Reader<String> pem = body -> Json.read(body, it -> it.get("pem").getAsString());
    for (Member node : nodes) {
      try {
        trust.adopt(transport.call(node.address, request, null, stallMillis, () -> false, pem));
        return;
      } catch (IOException e) {
        LOG.debug("Cannot get the authorities from {}", node.address, e);
      }
    }
  }

  @Override
  public void close() {
    transport.close();
  }
}
