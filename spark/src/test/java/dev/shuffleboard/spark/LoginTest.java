package dev.shuffleboard.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import org.apache.spark.SparkException;
import org.apache.spark.api.java.JavaPairRDD;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A process logs in rarely, outlives its token, and says why when it is turned away. */
class LoginTest extends WithDaemons {
  private static final String LOGIN = "/v1/login";
  private static final Workload WORK = new Workload(3, 2, 100, 10);

  private void assertTurnedAway(String... phrases) {
    try (Cluster cluster = daemons.connect(Map.of())) {
      assertEquals(Members.NONE, cluster.refresh(() -> false));
      assertTrue(cluster.denial().lasting);
      Support.assertMentions(cluster.denial(), phrases);
      assertFalse(cluster.refreshFailure().contains("eyJ"), cluster.refreshFailure());
    }
  }

  private Members members(Cluster cluster, String node) throws IOException {
    return cluster.control(
        cluster.members().named(node).address,
        new Request("GET", "/v1/members"),
        body -> Members.read(body, true));
  }

  private void replaceTokenKey(Path scratch) throws Exception {
    daemons.changeCredentials(Map.of("token.key", new Credentials(scratch, "a").read("token.key")));
  }

  @Test
  void filesAndVariablesAreTakenAsSaved() throws Exception {
    String token = daemons.credentials.token("etl", "1h").strip();
    String pem = daemons.credentials.read("ca.crt");
    for (String form : List.of("%s", "%s\n", "%s\r\n", "\uFEFF%s\r\n\r\n", " %s ")) {
      daemons.useToken(form.formatted(token));
      Map<String, String> pod =
          Map.of(
              Settings.CA_VARIABLE,
              form.formatted(pem.replace("\n", "\r\n")),
              Settings.TOKEN_VARIABLE,
              daemons.tokenFile() + "\n");
      try (Cluster cluster =
          daemons.connect(pod, Settings.CA_FILE + "=", Settings.TOKEN_FILE + "=")) {
        assertEquals(3, cluster.refresh(() -> false).all().size(), cluster.refreshFailure());
        assertEquals("etl", cluster.namespace());
      }
    }
  }

  @Test
  void aBadTokenIsNamedButNeverQuoted(@TempDir Path scratch) throws Exception {
    String good = daemons.credentials.token("etl", "1h");
    Files.delete(daemons.tokenFile());
    assertTurnedAway(daemons.tokenFile().toString(), "does not exist");
    daemons.useToken("\r\n");
    assertTurnedAway(Settings.TOKEN_FILE, "is empty");
    daemons.useToken(good + "X-Header: 1");
    assertTurnedAway("must hold one token");
    daemons.useToken(daemons.credentials.token("etl", "1ns"));
    assertTurnedAway(daemons.tokenFile().toString(), "expired at");
    daemons.useToken(new Credentials(scratch, "a").token("etl", "1h"));
    assertTurnedAway("no key of this cluster signed it");

    for (Map.Entry<String, String> typed :
        Map.of("", "requires a token", good, "takes a path").entrySet()) {
      try (Cluster cluster =
          daemons.connect(Map.of(), Settings.TOKEN_FILE + "=" + typed.getKey())) {
        cluster.refresh(() -> false);
        Support.assertMentions(cluster.denial(), typed.getValue(), Settings.TOKEN_FILE);
        assertFalse(cluster.refreshFailure().contains("eyJ"), cluster.refreshFailure());
      }
    }
  }

  @Test
  void aForbiddenNamespaceFailsTheStartAtOnce() throws Exception {
    daemons.changeCredentials(Map.of("policy.json", "{\"namespaces\": [\"other\"]}"));
    Support.assertMentions(
        assertThrows(Exception.class, () -> start(Settings.RETRY_TIMEOUT + "=1h")),
        "namespace etl may not use this cluster");
  }

  @Test
  void anExecutorRefusesATokenOfAnotherNamespaceThanTheDrivers() {
    try (Cluster executor =
        new Cluster(daemons.settings(Map.of("SHUFFLEBOARD_NAMESPACE", "notebooks")), false)) {
      executor.refresh(() -> false);
      Support.assertMentions(executor.denial(), "is for namespace etl", "logged in to notebooks");
    }
  }

  @Test
  void thePassOutlastsFailedRenewals() throws Exception {
    try (Cluster cluster = daemons.connect(Map.of(), Settings.CREDENTIALS_REFRESH + "=5ms")) {
      cluster.start();
      cluster.awaitMembers(() -> false);
      daemons.answer(LOGIN, 503, "{\"code\":\"unavailable\",\"message\":\"no API server\"}");
      long before = daemons.requests(LOGIN);
      Support.eventually("renewals have failed", () -> daemons.requests(LOGIN) > before + 3);
      assertEquals("n2", members(cluster, "n2").answeredBy);

      String token = daemons.credentials.token("etl", "2h").strip();
      daemons.useToken(token);
      daemons.heal();
      Support.eventually(
          "a renewal has the new token", () -> daemons.proxy("n1").tokens().contains(token));
    }
  }

  @Test
  void callsThatAreRefusedTogetherShareOneLogin(@TempDir Path scratch) throws Exception {
    try (Cluster cluster = daemons.connect(Map.of())) {
      cluster.refresh(() -> false);
      // Logins are a second apart, so the refusals must come later than that.
      Thread.sleep(1_000);
      replaceTokenKey(scratch);
      daemons.useToken(daemons.credentials.token("etl", "1h"));
      Callable<Members> call = () -> members(cluster, "n2");
      for (Future<Members> answer :
          Threads.pool("test", 16).invokeAll(Collections.nCopies(16, call))) {
        assertEquals("n2", answer.get().answeredBy);
      }
      assertEquals(2, daemons.requests(LOGIN));
    }
  }

  @Test
  void aReaderThatIsShutOutCostsNoOutput(@TempDir Path scratch) throws Exception {
    try (App app = start(Settings.LOST_AFTER + "=200ms")) {
      JavaPairRDD<Integer, byte[]> shuffled = WORK.write(app);
      replaceTokenKey(scratch);
      Support.assertMentions(
          assertThrows(SparkException.class, () -> WORK.check(shuffled)),
          "Cannot use Shuffleboard",
          "no key of this cluster signed it");
      daemons.useToken(daemons.credentials.token("etl", "1h"));
      Support.eventually(
          "it is let in again",
          () -> {
            app.cluster().refresh(() -> false);
            return app.cluster().denial() == null;
          });
      WORK.check(shuffled);
      assertEquals(List.of(), app.fetchFailures());
      assertEquals(WORK.maps(), app.mapTasks());
    }
  }
}
