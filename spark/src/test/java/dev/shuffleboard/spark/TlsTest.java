package dev.shuffleboard.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import org.apache.spark.api.java.JavaPairRDD;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The plugin's TLS against the daemons' own, with nothing in between that reads it. */
class TlsTest {
  private static final Workload WORK = new Workload(3, 2, 500, 1_000);

  @TempDir Path scratch;
  private Daemons daemons;

  @AfterEach
  void stopDaemons() {
    daemons.close();
  }

  private void assertRefused(String setting, String... phrases) {
    try (Cluster cluster = daemons.connect(Map.of(), setting.split(" "))) {
      assertEquals(Members.NONE, cluster.refresh(() -> false));
      Support.assertMentions(cluster.denial(), phrases);
    }
  }

  @Test
  void aMismatchIsNamed() throws Exception {
    daemons = new Daemons(Daemons.Security.END_TO_END, 1);
    Credentials stranger = new Credentials(scratch, "127.0.0.1");
    String port = ":" + daemons.proxy("n1").port();
    assertRefused(
        Settings.CA_FILE + "=" + stranger.directory + "/ca.crt",
        "is not trusted by",
        stranger.directory + "/ca.crt");
    assertRefused(Settings.CA_FILE + "=", "is not trusted by the JVM's", Settings.CA_FILE);
    assertRefused(Settings.CA_FILE + "=" + stranger.directory + "/tls.key", "not a list of PEM");
    assertRefused(Settings.CA_FILE + "=" + scratch + "/none", "does not exist");
    assertRefused(Settings.ENDPOINT + "=localhost" + port, "is not for localhost");
    assertRefused(
        Settings.CA_FILE + "= " + Settings.ENDPOINT + "=http://127.0.0.1" + port,
        "use an https:// URL");
  }

  @Test
  void anInsecureClusterNeedsOnlyItsEndpoint() throws Exception {
    daemons = new Daemons(Daemons.Security.INSECURE, 2);
    try (App app = new App(daemons)) {
      WORK.check(WORK.shuffle(app));
      assertEquals(0, daemons.requests("/v1/login") + daemons.requests("/v1/authorities"));
    }
    assertRefused(Settings.ENDPOINT + "=https://" + daemons.address("n1"), "it speaks plain HTTP");
  }

  @Test
  void aMemberIsCheckedAgainstTheServerNameAndNeverReachedInPlain() throws Exception {
    daemons = new Daemons(Daemons.Security.INSPECTED, 2);
    String list =
        "{\"self\":\"n1\",\"copies\":1,\"serverName\":\"%s\",\"members\":[{\"name\":\"n2\",\"state\":\"Serving\",\"url\":\"http://%s\"}]}";
    // Only the first name is in the certificate, and only the second host.
    String byOtherHost = "localhost:" + daemons.proxy("n2").port();
    daemons
        .proxy("n1")
        .answer("/v1/members", 200, list.formatted(Daemons.SERVER_NAME, byOtherHost));
    assertEquals("n2", askTheListedMember());
    daemons
        .proxy("n1")
        .answer("/v1/members", 200, list.formatted("other.test", daemons.address("n2")));
    Support.assertMentions(
        assertThrows(Denied.class, this::askTheListedMember), "is not for other.test");
  }

  private String askTheListedMember() throws IOException {
    try (Cluster cluster = daemons.connect(Map.of())) {
      Address member = cluster.refresh(() -> false).named("n2").address;
      return cluster.control(
              member, new Request("GET", "/v1/members"), body -> Members.read(body, true))
          .answeredBy;
    }
  }

  @Test
  void eachDaemonResumesItsOwnSession() throws Exception {
    daemons = new Daemons(Daemons.Security.END_TO_END, 2);
    Trust trust = new Trust(daemons.settings(Map.of()));
    List<Long> began = List.of(sessionBegan(trust, "n1"), sessionBegan(trust, "n2"));
    assertEquals(began, List.of(sessionBegan(trust, "n1"), sessionBegan(trust, "n2")));
  }

  private long sessionBegan(Trust trust, String node) throws Exception {
    // So that a new session has another time.
    Thread.sleep(2);
    // In Kubernetes, daemons differ in their host alone.
    Address address = Address.ofMember(node + ":7337", true, Daemons.SERVER_NAME);
    try (Socket socket =
        new Socket("127.0.0.1", daemons.proxy(node).port()) {
          @Override
          public int getPort() {
            return address.port;
          }
        }) {
      SSLSocket tls = trust.secure(socket, address);
      tls.getOutputStream().write("GET /readyz HTTP/1.0\r\n\r\n".getBytes("UTF-8"));
      assertTrue(tls.getInputStream().read() > 0);
      return tls.getSession().getCreationTime();
    }
  }

  @Test
  void everyCredentialIsReplacedDuringAJob() throws Exception {
    daemons = new Daemons(Daemons.Security.END_TO_END, 3);
    Credentials next = new Credentials(scratch, "127.0.0.1", Daemons.SERVER_NAME);
    String oldKey = daemons.credentials.read("token.key");
    String oldAuthority = daemons.credentials.read("ca.crt");
    SSLContext oldCertificate = daemons.credentials.context();
    String often = Settings.CREDENTIALS_REFRESH + "=100ms";
    try (App app = new App(daemons, often);
        Cluster idle =
            daemons.connect(
                Map.of(Settings.CA_VARIABLE, oldAuthority), Settings.CA_FILE + "=", often)) {
      idle.start();
      JavaPairRDD<Integer, byte[]> early = WORK.write(app);
      CompletableFuture<Void> rotated = new CompletableFuture<>();
      CompletableFuture<Integer> jobs =
          CompletableFuture.supplyAsync(
              () -> {
                int count = 0;
                for (; !rotated.isDone(); count++) {
                  WORK.check(WORK.shuffle(app));
                }
                return count;
              });
      try {
        daemons.changeCredentials(
            Map.of(
                "ca.crt",
                oldAuthority + next.read("ca.crt"),
                "token.key",
                oldKey + next.read("token.key")));
        daemons.useToken(next.token("etl", "1h"));
        daemons.changeCredentials(
            Map.of(
                "tls.crt",
                next.read("tls.crt"),
                "tls.key",
                next.read("tls.key"),
                "token.key",
                next.read("token.key") + oldKey));
        daemons.changeCredentials(
            Map.of("ca.crt", next.read("ca.crt"), "token.key", next.read("token.key")));
      } finally {
        rotated.complete(null);
      }
      int count = jobs.get();
      assertTrue(count > 0);

      // Only a new connection shows what is trusted now.
      daemons.heal();
      WORK.check(early);
      WORK.check(WORK.shuffle(app));
      app.assertUndisturbed((count + 2) * WORK.maps());
      Address n3 = idle.members().named("n3").address;
      Request members = new Request("GET", "/v1/members");
      assertEquals("n3", idle.control(n3, members, body -> Members.read(body, true)).answeredBy);

      // Whoever holds the retired authority's certificate is no longer taken for a daemon.
      try (FaultyProxy retired = new FaultyProxy(oldCertificate);
          ServerSocket silent = new ServerSocket(0, 8, InetAddress.getLoopbackAddress())) {
        retired.forwardTo(silent.getLocalPort());
        Address address = Address.parse("127.0.0.1:" + retired.port(), true);
        Support.assertMentions(
            assertThrows(Denied.class, () -> idle.control(address, members, body -> null)),
            "is not trusted");
      }
    }
  }
}
