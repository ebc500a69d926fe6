package dev.shuffleboard.spark;

import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import org.apache.spark.SparkConf;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Tuple2;

/** Fits a new application's conf to Shuffleboard, before any executor takes a copy of it. */
final class DriverConf {
  private static final Logger LOG = LoggerFactory.getLogger(DriverConf.class);
  private static final String DATA_IO = "spark.shuffle.sort.io.plugin.class";
  private static final String STOCK_DATA_IO =
      "org.apache.spark.shuffle.sort.io.LocalDiskShuffleDataIO";
  private static final String TRACKING = "spark.dynamicAllocation.shuffleTracking.enabled";

  private DriverConf() {}

  static void prepare(SparkConf conf, Map<String, String> environment) {
    refuse(
        conf,
        "spark.shuffle.useOldFetchProtocol",
        "it gives all attempts of a map task the same id");
    refuse(
        conf,
        "spark.shuffle.push.enabled",
        "it pushes map output from executor disks, which hold none");
    refuse(
        conf,
        "spark.shuffle.service.enabled",
        "Shuffleboard takes the place of that service, for dynamic allocation too");
    String ownDataIo = ShuffleboardDataIO.class.getName();
    String dataIo = conf.get(DATA_IO, STOCK_DATA_IO).strip();
    if (!dataIo.equals(STOCK_DATA_IO) && !dataIo.equals(ownDataIo)) {
      throw conflict(DATA_IO, dataIo, "map output can have only one store");
    }
    conf.set(DATA_IO, ownDataIo);

    if (Settings.isOn(conf, TRACKING, false)) {
      LOG.info("Turning off {}: executors hold no map output to wait for", TRACKING);
    }
    conf.set(TRACKING, "false");
    // Spark's own checksums only serve to diagnose its own shuffle files.
    conf.setIfMissing("spark.shuffle.checksum.enabled", "false");

    // Always a new id: this conf may be a copy of an earlier context's.
    conf.set(Settings.APP, UUID.randomUUID().toString().replace("-", ""));
    conf.set(Settings.NAMESPACE, namespace(environment));
    setUnlessBlank(
        conf,
        "spark.kubernetes.executor.label.shuffleboard.dev/cluster",
        conf.get(Settings.CLUSTER, "").toLowerCase(Locale.ROOT));
    setUnlessBlank(
        conf,
        "spark.kubernetes.executor.annotation.shuffleboard.dev/plugin-image",
        environment.getOrDefault("SHUFFLEBOARD_PLUGIN_IMAGE", ""));

    for (Tuple2<String, String> setting : conf.getAll()) {
      String key = setting._1();
      if (key.toLowerCase(Locale.ROOT).startsWith(Settings.PREFIX) && !Settings.ALL.contains(key)) {
        LOG.warn("Ignoring {}: Shuffleboard has no such setting", key);
      }
    }
  }

  private static String namespace(Map<String, String> environment) {
    String namespace =
        environment.getOrDefault("SHUFFLEBOARD_NAMESPACE", "").strip().toLowerCase(Locale.ROOT);
    if (namespace.isEmpty()) {
      return "default";
    }
    if (!Settings.isNamespace(namespace)) {
      throw new IllegalArgumentException(
          "SHUFFLEBOARD_NAMESPACE is \"" + namespace + "\", which is not a DNS label");
    }
    return namespace;
  }

  private static void setUnlessBlank(SparkConf conf, String key, String value) {
    if (!value.isBlank()) {
      conf.set(key, value.strip());
    }
  }

  private static void refuse(SparkConf conf, String key, String reason) {
    if (Settings.isOn(conf, key, false)) {
      throw conflict(key, "true", reason);
    }
  }

  private static IllegalArgumentException conflict(String key, String value, String reason) {
    return new IllegalArgumentException(
        "Shuffleboard cannot run with "
            + key
            + "="
            + value
            + ": "
            + reason
            + ". Remove that setting.");
  }
}
