"""Runs an RDD shuffle and a DataFrame shuffle, prints the answers, and after a pause shuffles for ever."""

import operator
import os
import time

from pyspark.sql import SparkSession

assert "SPARK_HOME" not in os.environ

spark: SparkSession = (
    SparkSession.builder.master("k8s://https://kubernetes.default.svc")
    .appName("notebook")
    .config(
        map={
            "spark.driver.host": os.environ["POD_IP"],
            "spark.executor.instances": 1,
            "spark.kubernetes.container.image": os.environ["EXECUTOR_IMAGE"],
            "spark.kubernetes.driver.pod.name": "driver",
            "spark.kubernetes.executor.limit.cores": 2,
            "spark.kubernetes.executor.podTemplateFile": "/notebook/executor.yaml",
            "spark.kubernetes.executor.request.cores": "100m",
            "spark.kubernetes.namespace": os.environ["NAMESPACE"],
            "spark.stage.maxConsecutiveAttempts": 1,
            "spark.task.maxFailures": 1,
        }
    )
    .getOrCreate()
)

# Both stay referenced, or Spark would drop their shuffles.
sums = spark.sparkContext.range(100_000, numSlices=4).map(lambda n: (n % 3, n)).reduceByKey(operator.add)
frame = spark.range(100_000, numPartitions=4).selectExpr("id % 3 AS key", "id").groupBy("key").sum("id").rdd
print("RDD", sorted(sums.collect()))
print("DataFrame", sorted(tuple(row) for row in frame.collect()))

while not os.path.exists("/tmp/resume"):
    time.sleep(0.2)
while True:
    assert spark.range(1000, numPartitions=4).repartition(4).agg({"id": "sum"}).collect()[0][0] == 499_500
    print("one more round")
