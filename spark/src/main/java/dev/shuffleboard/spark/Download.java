package dev.shuffleboard.spark;

import java.io.IOException;
import java.net.SocketTimeoutException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Fetches one holder's share of a reduce task's input, and turns to other copies on any fault. */
final class Download {
  private static final Logger LOG = LoggerFactory.getLogger(Download.class);
  private static final int MAX_ATTEMPTS_PER_REQUEST = 65_536;

  /** Every copy of a segment has failed. */
  static final class SegmentLost extends IOException {
    private static final long serialVersionUID = 1;

    final transient WantedSegment segment;

    SegmentLost(WantedSegment segment, String message) {
      super(message);
      this.segment = segment;
    }
  }

  private final Cluster cluster;
  private final Locator locator;
  private final ReadRange range;
  private final String preferred;
  private final BooleanSupplier cancelled;
  private final Batcher batcher;
  private final ResponseParser parser;
  private final Patience patience;
  private final Set<Address> downThisRound = new HashSet<>();

  /** A partly taken segment is always the first. */
  private final List<WantedSegment> pending;

  private boolean warned;

  Download(
      Cluster cluster,
      ReadRange range,
      ReadPlan.Share share,
      Batcher.Sink sink,
      BooleanSupplier cancelled) {
    this.cluster = cluster;
    this.locator = new Locator(cluster);
    this.range = range;
    this.preferred = share.node;
    this.pending = share.segments;
    this.cancelled = cancelled;
    this.batcher = new Batcher(sink);
    this.parser = new ResponseParser(batcher);
    this.patience = new Patience(cluster, cancelled);
  }

  void run() throws IOException {
    while (!pending.isEmpty()) {
      WantedSegment first = pending.get(0);
      Member node = locator.choose(first, preferred, downThisRound);
      if (node == null) {
        awaitAnotherChance(first);
      } else {
        fetchFrom(node);
      }
    }
    batcher.flush();
  }

  private void awaitAnotherChance(WantedSegment segment) throws IOException {
    // The round refreshes the members first, in case the answers came from outdated addresses.
    if (!patience.awaitNextRound() || locator.isLost(segment)) {
      List<String> causes = new ArrayList<>();
      for (String name : locator.places(segment)) {
        String cause = patience.causeOn(name);
        causes.add(cause == null ? name + ": it is not among the known members" : cause);
      }
      throw new SegmentLost(
          segment,
          "No Shuffleboard node could serve map "
              + segment.mapIndex
              + " (attempt "
              + segment.attempt
              + ") of shuffle "
              + range.shuffle
              + ". "
              + String.join("; ", causes));
    }
    downThisRound.clear();
  }

  private void fetchFrom(Member node) throws IOException {
    List<WantedSegment> asked = new ArrayList<>();
    for (WantedSegment segment : pending) {
      if (asked.isEmpty()
          || (asked.size() < MAX_ATTEMPTS_PER_REQUEST && locator.isWorthAsking(segment, node))) {
        asked.add(segment);
      }
    }
    Request request =
        new Request(
            "POST",
            cluster.settings.shufflePath(range.shuffle) + "/read",
            ResponseParser.request(range.startPartition, range.endPartition, asked));
    batcher.setLocal(cluster.settings.isOwnNode(node.name));
    long before = parser.progress();
    try {
      cluster.transfer(
          node.address,
          request,
          cancelled,
          body -> {
            parser.parse(body, asked, bad -> distrust(node, bad));
            return null;
          });
    } catch (ResponseParser.BadCopy bad) {
      distrust(node, bad);
    } catch (IOException fault) {
      handleFault(node, fault, parser.progress() > before);
    }
    if (parser.progress() > before) {
      patience.reset();
    }
    pending.removeIf(segment -> segment.complete);
    for (WantedSegment segment : asked) {
      if (segment.isPartlyTaken()) {
        Collections.swap(pending, 0, pending.indexOf(segment));
      }
    }
  }

  private void handleFault(Member node, IOException fault, boolean progressed) throws IOException {
    patience.checkCancelled();
    if (Refusal.isFinal(fault)) {
      throw new IOException(
          "Shuffleboard node "
              + node
              + " refused a read of shuffle "
              + range.shuffle
              + ": "
              + fault.getMessage(),
          fault);
    }
    patience.note(node, fault);
    // A daemon closes a response that a slow task leaves unread. If it has died, the next try
    // tells.
    if (!progressed || fault instanceof SocketTimeoutException) {
      cluster.reportFault(node, fault);
      downThisRound.add(node.address);
    }
  }

  private void distrust(Member node, ResponseParser.BadCopy bad) {
    bad.segment.strike(node.address, bad.certain);
    patience.note(node, bad);
    if (!warned) {
      warned = true;
      LOG.warn(
          "Shuffleboard node {} cannot serve map attempt {} of shuffle {}: {}",
          node,
          bad.segment.attempt,
          range.shuffle,
          bad.getMessage());
    }
  }
}
