package dev.shuffleboard.spark;

import org.apache.spark.SparkConf;

/** What the tasks of one application share in a JVM. */
final class Plugin {
  final SparkApi spark;
  final Encoding encoding;
  final Cluster cluster;
  final Locator locator;
  final WholeShuffles wholeShuffles = new WholeShuffles();

  Plugin(SparkApi spark, SparkConf conf, boolean isDriver) {
    this.spark = spark;
    this.encoding = new Encoding(conf);
    this.cluster = new Cluster(new Settings(conf, System.getenv()), isDriver);
    this.locator = new Locator(cluster);
  }
}
