package dev.shuffleboard.tpch;

import io.trino.tpch.Distributions;
import io.trino.tpch.LineItem;
import io.trino.tpch.LineItemGenerator;
import io.trino.tpch.Order;
import io.trino.tpch.OrderGenerator;
import io.trino.tpch.TextPool;
import java.util.Iterator;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.StreamSupport;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.FlatMapFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** TPC-H tables that the map tasks generate, one part each. */
final class Tables {
  private static final Distributions DISTRIBUTIONS = Distributions.getDefaultDistributions();
  // Only comments come from the pool. The default one costs each executor 300 MB and seconds.
  private static final TextPool TEXT = new TextPool(1 << 20, DISTRIBUTIONS);

  private Tables() {}

  static Dataset<Row> lineItems(SparkSession spark, double scale, int parts) {
    return table(
        spark,
        "orderkey long, shipmode string, cents long, discount long, late boolean",
        parts,
        part ->
            rows(new LineItemGenerator(scale, part, parts, DISTRIBUTIONS, TEXT), Tables::lineItem));
  }

  static Dataset<Row> orders(SparkSession spark, double scale, int parts) {
    return table(
        spark,
        "orderkey long, priority string",
        parts,
        part -> rows(new OrderGenerator(scale, part, parts, DISTRIBUTIONS, TEXT), Tables::order));
  }

  private static Row lineItem(LineItem item) {
    return RowFactory.create(
        item.getOrderKey(),
        item.getShipMode(),
        item.getExtendedPriceInCents(),
        item.getDiscountPercent(),
        item.getCommitDate() < item.getReceiptDate());
  }

  private static Row order(Order order) {
    return RowFactory.create(order.getOrderKey(), order.getOrderPriority());
  }

  private static <T> Iterator<Row> rows(Iterable<T> generator, Function<T, Row> toRow) {
    return StreamSupport.stream(generator.spliterator(), false).map(toRow).iterator();
  }

  private static Dataset<Row> table(
      SparkSession spark, String schema, int parts, FlatMapFunction<Integer, Row> generate) {
    List<Integer> numbers = IntStream.rangeClosed(1, parts).boxed().toList();
    JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    return spark.createDataFrame(
        context.parallelize(numbers, parts).flatMap(generate), StructType.fromDDL(schema));
  }
}
