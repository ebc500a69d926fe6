package dev.shuffleboard.spark;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateExpiredException;
import java.security.cert.CertificateFactory;
import java.security.cert.CertificateNotYetValidException;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManagerFactory;

/** The authorities that vouch for daemons, and the TLS handshakes that rest on them. */
final class Trust {
  private static final int MAX_NODES = 4_096;

  private final Settings settings;

  /**
   * Java files sessions under the certificate's name, which all daemons share, while only the one
   * that began a session can resume it. So each has a context of its own.
   */
  private final Map<Address, SSLSocketFactory> byNode = new HashMap<>();

  private Set<Certificate> configured = Set.of();
  private Set<Certificate> announced = Set.of();
  private TrustManagerFactory checker;

  Trust(Settings settings) {
    this.settings = settings;
  }

  /** Shakes hands over a connected socket. */
  SSLSocket secure(Socket socket, Address node) throws IOException {
    SSLSocket tls =
        (SSLSocket) factory(node).createSocket(socket, node.certifiedName, node.port, true);
    SSLParameters parameters = tls.getSSLParameters();
    parameters.setProtocols(new String[] {"TLSv1.3"});
    parameters.setEndpointIdentificationAlgorithm("HTTPS");
    tls.setSSLParameters(parameters);
    try {
      tls.startHandshake();
    } catch (SSLException e) {
      throw explain(e, node);
    }
    return tls;
  }

  /** Takes the bundle that a verified daemon gave, in place of the last. */
  synchronized void adopt(String pem) throws Denied {
    Set<Certificate> bundle = parse(pem, "its list of authorities");
    // The environment cannot change, so it would keep a retired authority trusted.
    update(settings.caFile == null ? Set.of() : configured, bundle);
  }

  /** A bad file leaves things as they were. */
  synchronized void rereadFile() throws Denied {
    if (settings.caFile != null) {
      update(parse(settings.caFile.read(), settings.caFile.toString()), announced);
    }
  }

  private void update(Set<Certificate> nowConfigured, Set<Certificate> nowAnnounced) {
    Set<Certificate> before = authorities();
    configured = nowConfigured;
    announced = nowAnnounced;
    if (!authorities().equals(before)) {
      checker = null;
      byNode.clear();
    }
  }

  private Set<Certificate> authorities() {
    Set<Certificate> all = new HashSet<>(configured);
    all.addAll(announced);
    return all;
  }

  private synchronized SSLSocketFactory factory(Address node) throws IOException {
    SSLSocketFactory factory = byNode.get(node);
    if (factory == null) {
      try {
        SSLContext context = SSLContext.getInstance("TLSv1.3");
        context.init(new KeyManager[0], checker().getTrustManagers(), null);
        factory = context.getSocketFactory();
      } catch (GeneralSecurityException e) {
        throw Denied.lasting("this JVM cannot set up TLS 1.3: " + e);
      }
      if (byNode.size() == MAX_NODES) {
        byNode.clear();
      }
      byNode.put(node, factory);
    }
    return factory;
  }

  private TrustManagerFactory checker() throws IOException, GeneralSecurityException {
    if (checker == null) {
      if (authorities().isEmpty()) {
        rereadFile();
      }
      if (authorities().isEmpty() && !settings.caText.isEmpty()) {
        configured = parse(settings.caText, Settings.CA_VARIABLE);
      }
      // Null stands for the JVM's own authorities.
      KeyStore store = null;
      if (!authorities().isEmpty()) {
        store = KeyStore.getInstance(KeyStore.getDefaultType());
        store.load(null, null);
        for (Certificate authority : authorities()) {
          store.setCertificateEntry("authority-" + store.size(), authority);
        }
      }
      TrustManagerFactory fresh = TrustManagerFactory.getInstance("PKIX");
      fresh.init(store);
      checker = fresh;
    }
    return checker;
  }

  private static Set<Certificate> parse(String pem, String source) throws Denied {
    Collection<? extends Certificate> found;
    try {
      found =
          CertificateFactory.getInstance("X.509")
              .generateCertificates(new ByteArrayInputStream(pem.getBytes(StandardCharsets.UTF_8)));
    } catch (CertificateException e) {
      found = Set.of();
    }
    if (found.isEmpty()) {
      throw Denied.lasting(source + " is not a list of PEM certificates");
    }
    return Set.copyOf(found);
  }

  private IOException explain(SSLException failure, Address node) {
    Throwable root = failure;
    while (root.getCause() != null) {
      root = root.getCause();
    }
    if (root instanceof CertificateExpiredException
        || root instanceof CertificateNotYetValidException) {
      return Denied.forNow("its certificate is not valid at this time: " + root.getMessage());
    }
    if (failure.getCause() instanceof CertificateException) {
      // A broken chain comes as a subclass, and a wrong name as the class itself.
      return Denied.forNow(
          failure.getCause().getClass() == CertificateException.class
              ? "its certificate is not for " + node.certifiedName + ": " + root.getMessage()
              : "its certificate is not trusted by " + origin() + ": " + root.getMessage());
    }
    if (String.valueOf(failure.getMessage()).contains("recognized SSL message")) {
      return Denied.forNow(
          "it speaks plain HTTP. If TLS is meant to be off, use http:// in "
              + Settings.ENDPOINT
              + ", and give no CA");
    }
    // Some JVMs wrap the socket's own faults, and a timeout must stay one.
    return root instanceof IOException ? (IOException) root : failure;
  }

  private String origin() {
    if (settings.caFile != null) {
      return settings.caFile.toString();
    }
    return settings.caText.isEmpty()
        ? "the JVM's authorities (set " + Settings.CA_FILE + " to the cluster's ca.crt)"
        : Settings.CA_VARIABLE;
  }
}
