package dev.shuffleboard.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Map;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SettingsTest {
  private static Settings settings(String key, String value) {
    SparkConf conf = new SparkConf(false).set(Settings.ENDPOINT, "n1").set(key, value);
    DriverConf.prepare(conf, Map.of());
    return new Settings(conf, Map.of("SHUFFLEBOARD_NODE_NAME", "from-env\n"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "http://a.b:7337",
        "a.b",
        " HTTP://A.B:7337/ ",
        "a.b:7337,",
        ",a.b\r\n",
        "http://a.b//"
      })
  void endpointsAreTakenAsTyped(String typed) {
    assertEquals("[http://a.b:7337]", settings(Settings.ENDPOINT, typed).endpoints.toString());
  }

  @Test
  void credentialsMakeTlsTheDefaultAndAnAuthorityMakesItAMust() {
    assertEquals("[https://n1:7337]", settings(Settings.CA_FILE, "ca.crt").endpoints.toString());
    assertEquals("[https://n1:7337]", settings(Settings.TOKEN_FILE, "token").endpoints.toString());
    SparkConf plain = new SparkConf(false).set(Settings.ENDPOINT, "http://n1");
    DriverConf.prepare(plain, Map.of());
    assertFalse(new Settings(plain, Map.of(Settings.TOKEN_VARIABLE, "token")).tls);
    Support.assertMentions(
        assertThrows(
            IllegalArgumentException.class,
            () -> new Settings(plain, Map.of(Settings.CA_VARIABLE, "pem"))),
        "SHUFFLEBOARD_CA asks for TLS");
  }

  @Test
  void endpointsCanBeManyAndIpv6() {
    assertEquals(
        "[http://[::1]:9, http://b:7337]",
        settings(Settings.ENDPOINT, "[::1]:9 , b").endpoints.toString());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "spark.shuffleboard.endpoint| , |is not set",
        "spark.shuffleboard.endpoint|ftp://a|scheme other than https or http",
        "spark.shuffleboard.endpoint|https://a,http://b|asks for TLS",
        "spark.shuffleboard.endpoint|a:port|is not a URL",
        "spark.shuffleboard.endpoint|a:99999|https://HOST:PORT",
        "spark.shuffleboard.endpoint|http://a/v1|https://HOST:PORT",
        "spark.shuffleboard.stallTimeout|30|a time with a unit",
        "spark.shuffleboard.retryTimeout|0s|a time with a unit",
        "spark.shuffle.useOldFetchProtocol|TRUE|Remove that setting",
        "spark.shuffle.service.enabled|'true '|Remove that setting",
        "spark.shuffle.push.enabled|true|Remove that setting",
        "spark.shuffle.sort.io.plugin.class|com.example.Other|com.example.Other"
      })
  void badSettingsAreRefusedByName(String key, String value, String cause) {
    Support.assertMentions(
        assertThrows(IllegalArgumentException.class, () -> settings(key, value)), key, cause);
  }

  @Test
  void timesAndNodesAreTakenAsTyped() {
    assertEquals(120_000, settings(Settings.RETRY_TIMEOUT, " 2 MIN\n").retryMillis);
    assertTrue(settings(Settings.NODE, " ").isOwnNode("from-env"));
    assertTrue(settings(Settings.NODE, " N1 ").isOwnNode("n1"));
  }

  @Test
  void theDriverWiresItsExecutorsAndNeverReusesAnAppId() {
    SparkConf conf =
        new SparkConf(false)
            .set(Settings.CLUSTER, " main\n")
            .set("spark.dynamicAllocation.shuffleTracking.enabled", "true");
    Map<String, String> environment =
        Map.of("SHUFFLEBOARD_NAMESPACE", "etl", "SHUFFLEBOARD_PLUGIN_IMAGE", "example/image:1");
    DriverConf.prepare(conf, environment);
    String first = conf.get(Settings.APP);
    DriverConf.prepare(conf, environment);

    assertTrue(first.matches("[0-9a-f]{32}"));
    assertNotEquals(first, conf.get(Settings.APP));
    assertEquals("etl", conf.get(Settings.NAMESPACE));
    assertEquals("main", conf.get("spark.kubernetes.executor.label.shuffleboard.dev/cluster"));
    assertEquals(
        "example/image:1",
        conf.get("spark.kubernetes.executor.annotation.shuffleboard.dev/plugin-image"));
    assertEquals("false", conf.get("spark.dynamicAllocation.shuffleTracking.enabled"));
    assertThrows(
        IllegalArgumentException.class,
        () -> DriverConf.prepare(conf, Map.of("SHUFFLEBOARD_NAMESPACE", "a/../b")));
  }

  @ParameterizedTest
  @ValueSource(strings = {"3.4.4", "3.50.0", "5.0.0", "unknown"})
  void anUnsupportedSparkIsRefusedByVersion(String version) {
    Support.assertMentions(
        assertThrows(UnsupportedOperationException.class, () -> new SparkApi(version)),
        "supports Spark 3.5 and 4.0",
        "cannot drive Spark " + version);
  }

  @ParameterizedTest
  @ValueSource(strings = {"3.5.1-vendor-2", "4.99.0"})
  void aSparkWithTheRightMethodsIsAccepted(String version) {
    Assertions.assertDoesNotThrow(() -> new SparkApi(version));
  }

  @Test
  void theJarHoldsOnlyItsOwnPackagesAsJava11() throws Exception {

    try (JarFile jar = new JarFile(Support.pluginJar())) {
      for (JarEntry entry :
          jar.stream().filter(file -> file.getName().endsWith(".class")).toList()) {
        assertTrue(entry.getName().startsWith("dev/shuffleboard/"), entry.getName());
        assertTrue(jar.getInputStream(entry).readNBytes(8)[7] <= 55, entry.getName());
      }
    }
  }
}
