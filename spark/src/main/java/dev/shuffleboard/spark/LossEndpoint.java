package dev.shuffleboard.spark;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.function.BooleanSupplier;
import org.apache.spark.SparkEnv;
import org.apache.spark.rpc.RpcCallContext;
import org.apache.spark.rpc.RpcEndpoint;
import org.apache.spark.rpc.RpcEnv;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.util.RpcUtils$;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.PartialFunction;
import scala.reflect.ClassTag$;
import scala.runtime.AbstractPartialFunction;
import scala.runtime.BoxedUnit;

/** How a task has the driver run a {@link LossAudit} before it reports a fetch failure. */
final class LossEndpoint implements RpcEndpoint {
  private static final Logger LOG = LoggerFactory.getLogger(LossEndpoint.class);
  static final String NAME = "shuffleboard-losses";

  /** Its queue holds at most one report for each task that has failed. */
  private static final ExecutorService REPORTERS = Threads.pool("loss-report", 4);

  private final RpcEnv rpc;
  private final LossAudit audit;
  private final ExecutorService auditor = Threads.pool("audit", 1);

  LossEndpoint(RpcEnv rpc, LossAudit audit) {
    this.rpc = rpc;
    this.audit = audit;
  }

  /**
   * Runs in a task, and returns the location that its fetch failure should blame. Spark drops all
   * output that has it, so it is the real one only if the audit cannot tell what is lost.
   */
  static BlockManagerId report(int shuffle, Download.SegmentLost loss, BooleanSupplier cancelled) {
    WantedSegment segment = loss.segment;
    SparkEnv env = SparkEnv.get();
    CompletableFuture<Boolean> settled =
        CompletableFuture.supplyAsync(
                () ->
                    RpcUtils$.MODULE$
                        .makeDriverRef(NAME, env.conf(), env.rpcEnv())
                        .<Boolean>askSync(
                            new long[] {shuffle, segment.attempt, loss.bucketGivenUp ? 1 : 0},
                            ClassTag$.MODULE$.apply(Boolean.class)),
                REPORTERS)
            .exceptionally(
                failure -> {
                  LOG.warn("Cannot tell the driver of lost map output", failure);
                  return false;
                });
    Threads.await(settled, 2L * LossAudit.TIMEOUT_MILLIS, cancelled);
    // A search does not see damage that nobody has read yet, and the same disks may have more.
    return settled.getNow(false) && !segment.sawDamage ? Locations.nowhere() : segment.location;
  }

  @Override
  public RpcEnv rpcEnv() {
    return rpc;
  }

  @Override
  public PartialFunction<Object, BoxedUnit> receiveAndReply(RpcCallContext caller) {
    return new AbstractPartialFunction<>() {
      @Override
      public boolean isDefinedAt(Object message) {
        return message instanceof long[];
      }

      @Override
      public BoxedUnit apply(Object message) {
        long[] report = (long[]) message;
        long now = System.nanoTime();
        CompletableFuture.runAsync(
                () -> caller.reply(audit.settle((int) report[0], report[1], report[2] == 1, now)),
                auditor)
            .exceptionally(
                failure -> {
                  caller.sendFailure(failure);
                  return null;
                });
        return BoxedUnit.UNIT;
      }
    };
  }
}
