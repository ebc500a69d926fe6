package dev.shuffleboard.spark;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.spark.TaskContext;
import org.apache.spark.storage.BlockManagerId;

/** Stores one map attempt's output, on whichever node takes it. */
final class Upload {
  private final Cluster cluster;
  private final TaskContext task;
  private final int shuffle;
  private final long attempt;

  Upload(Cluster cluster, TaskContext task, int shuffle, long attempt) {
    this.cluster = cluster;
    this.task = task;
    this.shuffle = shuffle;
    this.attempt = attempt;
  }

  /** Returns once the copies are whole, with their location. */
  BlockManagerId store(MapOutput output) throws IOException {
    // Spark allows a shuffle into no partitions, as long as it has no records.
    int partitions = Math.max(1, output.lengths().length);
    String path =
        cluster.settings.shufflePath(shuffle)
            + "/segments/"
            + attempt
            + "?map="
            + task.partitionId()
            + "&partitions="
            + partitions;
    try {
      return Locations.of(
          send(
              new Request(
                  "PUT", path, output.uploadBytes(), out -> output.writeUpload(attempt, out))));
    } catch (IOException | UncheckedIOException e) {
      task.killTaskIfInterrupted();
      throw e;
    }
  }

  private List<String> send(Request request) throws IOException {
    Patience patience = new Patience(cluster, task::isInterrupted);
    do {
      for (Member node : candidates()) {
        try {
          return cluster.transfer(node.address, request, task::isInterrupted, Upload::readHolders);
        } catch (IOException e) {
          patience.checkCancelled();
          if (Refusal.isFinal(e)) {
            throw new IOException(
                "Shuffleboard node " + node + " refused " + subject() + ": " + e.getMessage(), e);
          }
          cluster.reportFault(node, e);
          patience.note(node, e);
        }
        if (patience.isExhausted()) {
          break;
        }
      }
    } while (patience.awaitNextRound());
    throw new IOException(
        "No Shuffleboard node took "
            + subject()
            + " within "
            + Settings.RETRY_TIMEOUT
            + " ("
            + cluster.settings.retryMillis
            + " ms). "
            + patience.allCauses());
  }

  /**
   * This executor's node, then the other serving ones, then those that are leaving. Attempt ids are
   * consecutive, so starting at the attempt's turn spreads a stage evenly.
   */
  private List<Member> candidates() {
    List<Member> serving = new ArrayList<>();
    List<Member> leaving = new ArrayList<>();
    Member own = null;
    for (Member node : cluster.awaitMembers(task::isInterrupted).all()) {
      if (node.serving && cluster.settings.isOwnNode(node.name)) {
        own = node;
      } else {
        (node.serving ? serving : leaving).add(node);
      }
    }
    Collections.rotate(serving, (int) -(attempt % Math.max(1, serving.size())));
    if (own != null) {
      serving.add(0, own);
    }
    serving.addAll(leaving);
    return cluster.suspectsLast(serving);
  }

  private String subject() {
    return "the output of map " + task.partitionId() + " of shuffle " + shuffle;
  }

  private static List<String> readHolders(InputStream body) throws IOException {
    List<String> holders =
        Json.read(
            body,
            answer -> {
              List<String> names = new ArrayList<>();
              Json.list(answer, "holders").forEach(name -> names.add(name.getAsString()));
              return names;
            });
    if (holders.isEmpty()) {
      throw new IOException("its answer names no holder");
    }
    return holders;
  }
}
