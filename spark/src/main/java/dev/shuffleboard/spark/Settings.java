package dev.shuffleboard.spark;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkConf;
import org.apache.spark.network.util.JavaUtils;
import scala.Option;

/** The plugin's settings, read once and checked. */
final class Settings {
  static final String PREFIX = "spark.shuffleboard.";
  static final String ENDPOINT = PREFIX + "endpoint";
  static final String CLUSTER = PREFIX + "cluster";
  static final String NODE = PREFIX + "node";
  static final String STALL_TIMEOUT = PREFIX + "stallTimeout";
  static final String RETRY_TIMEOUT = PREFIX + "retryTimeout";
  static final String LOST_AFTER = PREFIX + "lostAfter";
  // The driver sets these two for its executors.
  static final String APP = PREFIX + "internal.app";
  static final String NAMESPACE = PREFIX + "internal.namespace";
  static final Set<String> ALL =
      Set.of(ENDPOINT, CLUSTER, NODE, STALL_TIMEOUT, RETRY_TIMEOUT, LOST_AFTER, APP, NAMESPACE);

  final List<Address> endpoints;
  final String app;
  final String namespace;

  /** The name of the node that this JVM runs on, or empty. */
  final String node;

  final int stallMillis;
  final int retryMillis;
  final int lostAfterMillis;
  final long maxBytesInFlight;
  final int maxRequestsInFlight;
  final long recordsPerSpill;

  Settings(SparkConf conf, Map<String, String> environment) {
    endpoints = endpoints(conf.get(ENDPOINT, ""));
    app = conf.get(APP);
    namespace = conf.get(NAMESPACE);
    String configuredNode = conf.get(NODE, "").strip();
    node =
        configuredNode.isEmpty()
            ? environment.getOrDefault("SHUFFLEBOARD_NODE_NAME", "").strip()
            : configuredNode;
    stallMillis = millis(conf, STALL_TIMEOUT, "30s");
    retryMillis = millis(conf, RETRY_TIMEOUT, "60s");
    lostAfterMillis = millis(conf, LOST_AFTER, "60s");
    maxBytesInFlight = conf.getSizeAsMb("spark.reducer.maxSizeInFlight", "48m") << 20;
    maxRequestsInFlight = limit(conf, "spark.reducer.maxReqsInFlight");
    recordsPerSpill = limit(conf, "spark.shuffle.spill.numElementsForceSpillThreshold");
  }

  String appPath() {
    return "/v1/namespaces/" + namespace + "/apps/" + app;
  }

  String shufflePath(int shuffle) {
    return appPath() + "/shuffles/" + shuffle;
  }

  boolean isOwnNode(String name) {
    return node.equalsIgnoreCase(name);
  }

  /** Reads one of Spark's switches as Spark does: trimmed, and with ${...} filled in. */
  static boolean isOn(SparkConf conf, String key, boolean fallback) {
    Option<String> value = conf.getWithSubstitution(key);
    return value.isDefined() ? Boolean.parseBoolean(value.get().strip()) : fallback;
  }

  private static int limit(SparkConf conf, String key) {
    return Integer.parseInt(conf.get(key, String.valueOf(Integer.MAX_VALUE)).strip());
  }

  private static List<Address> endpoints(String list) {
    List<Address> addresses = new ArrayList<>();
    for (String url : list.split("[,\\s]+")) {
      try {
        if (!url.isEmpty()) {
          addresses.add(Address.parse(url));
        }
      } catch (IllegalArgumentException e) {
        throw new IllegalArgumentException(ENDPOINT + ": " + e.getMessage(), e);
      }
    }
    if (addresses.isEmpty()) {
      throw new IllegalArgumentException(
          ENDPOINT
              + " is not set. Give it the URL of any Shuffleboard node, or several with commas between.");
    }
    return List.copyOf(addresses);
  }

  private static int millis(SparkConf conf, String key, String fallback) {
    String value = conf.get(key, fallback).strip();
    // Spark reads a bare number as seconds in some settings and as milliseconds in others.
    if (value.matches("(?i)\\d{1,9} *(ms|s|m|min|h)")) {
      long millis = JavaUtils.timeStringAsMs(value.replace(" ", ""));
      if (millis > 0 && millis <= TimeUnit.DAYS.toMillis(1)) {
        return (int) millis;
      }
    }
    throw new IllegalArgumentException(
        key
            + " is \""
            + value
            + "\", but must be a time with a unit, from 1ms to 24h, such as "
            + fallback);
  }
}
