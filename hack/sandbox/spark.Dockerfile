# hack/spark-image lays out the context. The two images share one big layer, so that nodes unpack Spark once.

# What `pip install pyspark` gives: no SPARK_HOME, no /opt/spark and no entrypoint.
FROM scratch AS pyspark
COPY base /
ENV JAVA_HOME=/opt/java PATH=/opt/java/bin:/usr/bin:/bin
WORKDIR /tmp
USER 185

# The layout of the official image.
FROM pyspark AS spark
COPY official /
ENV SPARK_HOME=/opt/spark
WORKDIR /opt/spark/work-dir
ENTRYPOINT ["/opt/entrypoint.sh"]
