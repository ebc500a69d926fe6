package dev.shuffleboard.spark;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The outcome of asking a daemon to look for segments on all nodes. */
final class Search {
  private static final Logger LOG = LoggerFactory.getLogger(Search.class);

  /** A daemon may wait 3 s for silent nodes, after waiting for other searches. */
  static final int TIMEOUT_MILLIS = 15_000;

  /** What a daemon lists among the silent nodes when it cannot reach the bucket. */
  private static final String BUCKET = "(object store)";

  static final Search NOT_MADE = new Search(false);
  private static final Search UNANSWERED = new Search(false);

  /** Unanswered only for now, which says nothing about the segments. */
  static final Search TOO_BUSY = new Search(false);

  final boolean answered;
  final Map<Long, List<String>> found = new HashMap<>();
  final Set<Long> missing = new HashSet<>();
  final Set<String> silent = new HashSet<>();

  private Search(boolean answered) {
    this.answered = answered;
  }

  /** Callers with the same turn ask the same daemon first. */
  static Search make(
      Cluster cluster, int shuffle, List<Long> attempts, int turn, BooleanSupplier cancelled) {
    JsonArray list = new JsonArray();
    attempts.forEach(list::add);
    JsonObject question = new JsonObject();
    question.add("attempts", list);
    Request request =
        new Request(
            "POST",
            cluster.shufflePath(shuffle) + "/locate",
            question.toString().getBytes(StandardCharsets.UTF_8));

    Search outcome = UNANSWERED;
    long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(TIMEOUT_MILLIS);
    for (Member node : searchers(cluster, turn)) {
      if (cancelled.getAsBoolean() || deadline - System.nanoTime() <= 0) {
        break;
      }
      try {
        return cluster.control(node.address, request, TIMEOUT_MILLIS, cancelled, Search::read);
      } catch (IOException e) {
        LOG.debug("Shuffleboard node {} cannot search for shuffle {}", node, shuffle, e);
        if (Refusal.isBusy(e)) {
          outcome = TOO_BUSY;
        }
      }
    }
    return outcome;
  }

  static List<Member> searchers(Cluster cluster, int turn) {
    List<Member> nodes = new ArrayList<>(cluster.members().all());
    Collections.rotate(nodes, turn);
    return cluster.suspectsLast(nodes);
  }

  /** Whether the missing segments may yet be in the object store. */
  boolean isBucketSilent() {
    return silent.contains(BUCKET);
  }

  /** If no daemon could search, only trying the node will tell. */
  boolean mayBeAwake(String node) {
    return this != NOT_MADE && !silent.contains(node);
  }

  static Search read(InputStream body) throws IOException {
    return Json.read(
        body,
        answer -> {
          Search search = new Search(true);
          for (JsonElement group : Json.list(answer, "found")) {
            List<String> holders = Json.strings(group.getAsJsonObject(), "holders");
            for (JsonElement attempt : Json.list(group.getAsJsonObject(), "attempts")) {
              if (!holders.isEmpty()) {
                search.found.put(attempt.getAsLong(), holders);
              }
            }
          }
          Json.list(answer, "missing").forEach(attempt -> search.missing.add(attempt.getAsLong()));
          search.silent.addAll(Json.strings(answer, "silent"));
          return search;
        });
  }
}
