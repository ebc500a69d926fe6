package dev.shuffleboard.spark;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** A credentials directory, made with the daemon's own commands. */
final class Credentials {
  final Path directory;

  Credentials(Path directory, String... hosts) throws Exception {
    this.directory = directory;
    run("credentials", directory.toString(), "--host", String.join(",", hosts));
  }

  String token(String namespace, String validFor) throws Exception {
    return run(
        "token",
        "--credentials",
        directory.toString(),
        "--namespace",
        namespace,
        "--valid-for",
        validFor);
  }

  String read(String name) throws Exception {
    return Files.readString(directory.resolve(name));
  }

  /** In one step, as the kubelet does it. */
  void write(String name, String text) throws Exception {
    Path fresh = Files.writeString(directory.resolve("fresh"), text);
    Files.move(fresh, directory.resolve(name), StandardCopyOption.ATOMIC_MOVE);
  }

  /** What the operator mints from the key for its calls. */
  String operatorsPass() throws Exception {
    Base64.Encoder base64 = Base64.getUrlEncoder().withoutPadding();
    String claims =
        "{\"aud\":\"shuffleboard.dev:peer\",\"exp\":"
            + (System.currentTimeMillis() / 1000 + 600)
            + "}";
    String signed =
        base64.encodeToString("{\"alg\":\"HS256\"}".getBytes(UTF_8))
            + "."
            + base64.encodeToString(claims.getBytes(UTF_8));
    Mac mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec(read("token.key").strip().getBytes(UTF_8), "HmacSHA256"));
    return signed + "." + base64.encodeToString(mac.doFinal(signed.getBytes(UTF_8)));
  }

  /** Both serves as a daemon and trusts one. */
  SSLContext context() throws Exception {
    byte[] der = Base64.getMimeDecoder().decode(read("tls.key").replaceAll("-----.*-----", ""));
    PrivateKey key = KeyFactory.getInstance("EC").generatePrivate(new PKCS8EncodedKeySpec(der));
    char[] password = "unused".toCharArray();
    KeyStore store = KeyStore.getInstance("JKS");
    store.load(null, null);
    store.setKeyEntry("node", key, password, new Certificate[] {certificate("tls.crt")});
    store.setCertificateEntry("authority", certificate("ca.crt"));
    KeyManagerFactory keys = KeyManagerFactory.getInstance("SunX509");
    keys.init(store, password);
    TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
    trust.init(store);
    SSLContext context = SSLContext.getInstance("TLSv1.3");
    context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
    return context;
  }

  private Certificate certificate(String name) throws Exception {
    try (InputStream pem = Files.newInputStream(directory.resolve(name))) {
      return CertificateFactory.getInstance("X.509").generateCertificate(pem);
    }
  }

  private static String run(String... arguments) throws Exception {
    List<String> command = new ArrayList<>(List.of(Daemons.BINARY));
    command.addAll(List.of(arguments));
    Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertEquals(0, process.waitFor(), output);
    return output;
  }
}
