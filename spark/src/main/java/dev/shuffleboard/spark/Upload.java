package dev.shuffleboard.spark;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.apache.spark.TaskContext;
import org.apache.spark.storage.BlockManagerId;

/** Stores one map attempt's output, on whichever node takes it. */
final class Upload {
  private static final int MAX_LATE_TRIES = 16;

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
        cluster.shufflePath(shuffle)
            + "/segments/"
            + attempt
            + "?map="
            + task.partitionId()
            + "&partitions="
            + partitions;
    try {
      return Locations.of(send(path, output));
    } catch (IOException | UncheckedIOException e) {
      task.killTaskIfInterrupted();
      throw e;
    }
  }

  private List<String> send(String path, MapOutput output) throws IOException {
    long length = output.uploadBytes();
    Set<String> full = new TreeSet<>();
    Set<String> overQuota = new TreeSet<>();
    Patience patience = new Patience(cluster, cluster.settings.retryMillis, task::isInterrupted);
    int lateTries = MAX_LATE_TRIES;
    do {
      boolean servingNodeIsBusy = false;
      for (Member node : candidates(cluster, cluster.awaitMembers(task::isInterrupted), attempt)) {
        if (servingNodeIsBusy && !node.serving) {
          continue;
        }
        // A few slow failures can use up the time while good nodes are still untried.
        if (patience.isExhausted() && (patience.causeOn(node.name) != null || lateTries-- <= 0)) {
          continue;
        }
        Request request =
            new Request(
                "PUT",
                node.serving ? path : path + "&lastResort=true",
                length,
                out -> output.writeUpload(attempt, out));
        full.remove(node.name);
        overQuota.remove(node.name);
        try {
          return cluster.transfer(node.address, request, task::isInterrupted, Upload::readHolders);
        } catch (IOException e) {
          patience.checkCancelled();
          if (Refusal.isFinal(e)) {
            throw new IOException(
                "Shuffleboard node " + node + " refused " + subject() + ": " + e.getMessage(), e);
          }
          if (Refusal.isBusy(e)) {
            patience.noteBusy("node " + node);
            servingNodeIsBusy |= node.serving;
            continue;
          }
          cluster.reportFault(node, e);
          patience.note(node, e);
          if (Refusal.isFull(e)) {
            full.add(node.name);
          } else if (Refusal.isOverQuota(e)) {
            overQuota.add(node.name);
            failIfOverQuotaEverywhere(overQuota, e);
          }
        }
      }
    } while (patience.awaitNextRound());
    boolean allFull = !full.isEmpty() && full.size() >= cluster.members().all().size();
    throw new IOException(
        (allFull ? "Every Shuffleboard node is full. " : "")
            + "No Shuffleboard node took "
            + subject()
            + " within "
            + Settings.RETRY_TIMEOUT
            + " ("
            + cluster.settings.retryMillis
            + " ms). "
            + patience.allCauses());
  }

  /** Only the tenant itself or an administrator can end that, so waiting would just hide it. */
  private void failIfOverQuotaEverywhere(Set<String> overQuota, IOException refusal)
      throws IOException {
    Predicate<Members> allRefused =
        members -> members.all().stream().allMatch(node -> overQuota.contains(node.name));
    if (allRefused.test(cluster.members())
        && allRefused.test(cluster.refresh(task::isInterrupted))) {
      throw new IOException(
          "Every Shuffleboard node refused " + subject() + ": " + refusal.getMessage(), refusal);
    }
  }

  /**
   * This executor's node, then the other serving ones, then those that are leaving. Attempt ids are
   * consecutive, so starting at the attempt's turn spreads a stage evenly.
   */
  static List<Member> candidates(Cluster cluster, Members members, long attempt) {
    List<Member> serving = new ArrayList<>();
    List<Member> leaving = new ArrayList<>();
    Member own = null;
    for (Member node : members.all()) {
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
    Collections.rotate(leaving, (int) -(attempt % Math.max(1, leaving.size())));
    List<Member> ordered = cluster.suspectsLast(serving);
    // A node that is known to hang is a worse bet than one that is leaving.
    int responsive = 0;
    while (responsive < ordered.size() && !cluster.isStalled(ordered.get(responsive).address)) {
      responsive++;
    }
    ordered.addAll(responsive, cluster.suspectsLast(leaving));
    return ordered;
  }

  private String subject() {
    return "the output of map " + task.partitionId() + " of shuffle " + shuffle;
  }

  static List<String> readHolders(InputStream body) throws IOException {
    List<String> holders = Json.read(body, answer -> Json.strings(answer, "holders"));
    if (holders.isEmpty()) {
      throw new IOException("its answer names no holder");
    }
    return holders;
  }
}
