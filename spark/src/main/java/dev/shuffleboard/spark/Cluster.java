package dev.shuffleboard.spark;

import java.io.IOException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What this JVM knows of the daemons: who they are, and which of them failed lately. */
final class Cluster implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Cluster.class);
  private static final int REFRESH_SECONDS = 10;
  private static final long AVOID_MILLIS = 5_000;
  private static final int AVOID_STALLS = 4;
  private static final int CONTROL_MILLIS = 5_000;
  private static final int MEMBERS_ASKED = 8;

  final Settings settings;
  private final Access access;
  private final ExecutorService refresher = Threads.pool("members", 1);
  private final ScheduledExecutorService timer =
      Executors.newScheduledThreadPool(2, Threads.named("refresh-timer"));
  private final Map<Address, Long> avoidUntil = new ConcurrentHashMap<>();
  private final Map<Address, Long> stalledUntil = new ConcurrentHashMap<>();

  private volatile Members members = Members.NONE;
  private volatile String refreshFailure = "no node has answered yet";
  private volatile Denied denial;

  private Future<?> refresh = CompletableFuture.completedFuture(null);

  Cluster(Settings settings, boolean isDriver) {
    this.settings = settings;
    this.access = new Access(settings, isDriver);
  }

  /** Refreshes also in an idle JVM, which could else outlive every node and authority it knows. */
  void start() {
    timer.scheduleWithFixedDelay(this::startRefresh, 0, REFRESH_SECONDS, TimeUnit.SECONDS);
    timer.scheduleWithFixedDelay(
        this::refreshCredentials, 0, settings.credentialsRefreshMillis, TimeUnit.MILLISECONDS);
  }

  private void refreshCredentials() {
    try {
      // At the start, this leaves a connection to reuse.
      awaitMembers(() -> false);
      access.refresh(sources(), controlMillis());
    } catch (RuntimeException e) {
      // An exception that got out would end the refreshes for good.
      LOG.warn("Cannot refresh the credentials for Shuffleboard", e);
    }
  }

  String namespace() {
    return access.namespace();
  }

  String appPath() {
    return "/v1/namespaces/" + namespace() + "/apps/" + settings.app;
  }

  String shufflePath(int shuffle) {
    return appPath() + "/shuffles/" + shuffle;
  }

  /** The last list that a node gave. */
  Members members() {
    return members;
  }

  /** Like {@link #members}, but waits a little if there has been no list at all. */
  Members awaitMembers(BooleanSupplier cancelled) {
    return members == Members.NONE ? refresh(cancelled) : members;
  }

  /** Asks for a new list, and returns the old one if none comes soon. */
  Members refresh(BooleanSupplier cancelled) {
    Threads.await(startRefresh(), 2L * controlMillis(), cancelled);
    return members;
  }

  /** Why the last refresh brought no list. */
  String refreshFailure() {
    return refreshFailure;
  }

  /** Null unless the last refresh brought no list, and credentials were a cause. */
  Denied denial() {
    return denial;
  }

  /** A call that moves map output. */
  <T> T transfer(
      Address node, Request request, BooleanSupplier cancelled, Transport.Reader<T> reader)
      throws IOException {
    return access.call(node, request, settings.stallMillis, cancelled, reader);
  }

  /** A small call, which a healthy node answers at once. */
  <T> T control(Address node, Request request, Transport.Reader<T> reader) throws IOException {
    return control(node, request, controlMillis(), () -> false, reader);
  }

  <T> T control(
      Address node,
      Request request,
      int millis,
      BooleanSupplier cancelled,
      Transport.Reader<T> reader)
      throws IOException {
    try {
      return access.call(node, request, millis, cancelled, reader);
    } catch (IOException e) {
      if (!Refusal.isFinal(e) && !Refusal.isBusy(e) && !cancelled.getAsBoolean()) {
        avoid(node, e, millis);
      }
      throw e;
    }
  }

  int controlMillis() {
    return Math.min(CONTROL_MILLIS, settings.stallMillis);
  }

  /** Sends the node to the back of every line for a while, after a failed transfer. */
  void reportFault(Member node, IOException fault) {
    if (!isSuspect(node.address)) {
      LOG.warn("Avoiding Shuffleboard node {} for now: {}", node, describe(fault));
      startRefresh();
    }
    avoid(node.address, fault, settings.stallMillis);
  }

  /** A node that stalled has been seen to work again. */
  void reportRecovery(Address node) {
    stalledUntil.remove(node);
  }

  /** Whether the node failed lately, in any way. */
  boolean isSuspect(Address node) {
    return isAhead(avoidUntil.get(node)) || isStalled(node);
  }

  /** Whether trying the node is likely to cost a whole timeout. */
  boolean isStalled(Address node) {
    return isAhead(stalledUntil.get(node));
  }

  private static boolean isAhead(Long nanoTime) {
    return nanoTime != null && nanoTime - System.nanoTime() > 0;
  }

  static String describe(IOException fault) {
    boolean speaksForItself =
        fault.getMessage() != null && !(fault instanceof UnknownHostException);
    return speaksForItself ? fault.getMessage() : fault.toString();
  }

  /** A fault that costs a timeout to discover is remembered for longer. */
  private void avoid(Address node, IOException fault, long timeoutMillis) {
    boolean stalled = fault instanceof SocketTimeoutException;
    long millis = stalled ? AVOID_STALLS * timeoutMillis : AVOID_MILLIS;
    long until = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(millis);
    (stalled ? stalledUntil : avoidUntil)
        .merge(node, until, (old, fresh) -> old - fresh > 0 ? old : fresh);
  }

  private synchronized Future<?> startRefresh() {
    if (refresh.isDone()) {
      refresh = refresher.submit(this::askForMembers);
    }
    return refresh;
  }

  private void askForMembers() {
    avoidUntil.values().removeIf(until -> !isAhead(until));
    stalledUntil.values().removeIf(until -> !isAhead(until));
    List<String> failures = new ArrayList<>();
    Denied denied = null;
    for (Member source : sources()) {
      try {
        Members answer =
            control(
                source.address,
                new Request("GET", "/v1/members"),
                body -> Members.read(body, settings.tls));
        if (!source.name.isEmpty() && !source.name.equals(answer.answeredBy)) {
          // The new owner of the address may belong to another cluster.
          throw new IOException("the address now belongs to " + answer.answeredBy);
        }
        if (answer.all().isEmpty()) {
          throw new IOException("it knows of no members");
        }
        members = answer;
        denial = null;
        return;
      } catch (IOException e) {
        failures.add(source.address + ": " + describe(e));
        refreshFailure = String.join("; ", failures);
        if (e instanceof Denied && (denied == null || !denied.lasting)) {
          denied = (Denied) e;
        }
      }
    }
    denial = denied;
  }

  /** The endpoints, which have no name, then a few members. Suspects come last. */
  private List<Member> sources() {
    List<Member> known = new ArrayList<>(members.all());
    known.removeIf(member -> settings.endpoints.contains(member.address));
    Collections.shuffle(known);
    List<Member> sources = new ArrayList<>();
    for (Address endpoint : settings.endpoints) {
      sources.add(new Member("", endpoint, true));
    }
    sources.addAll(suspectsLast(known).subList(0, Math.min(MEMBERS_ASKED, known.size())));
    return suspectsLast(sources);
  }

  /** Those that stalled come last of all. Keeps the order otherwise. */
  List<Member> suspectsLast(List<Member> nodes) {
    List<Member> ordered = new ArrayList<>(nodes.size());
    List<Member> suspects = new ArrayList<>();
    List<Member> stalled = new ArrayList<>();
    for (Member node : nodes) {
      (isStalled(node.address) ? stalled : isSuspect(node.address) ? suspects : ordered).add(node);
    }
    ordered.addAll(suspects);
    ordered.addAll(stalled);
    return ordered;
  }

  @Override
  public void close() {
    timer.shutdownNow();
    access.close();
  }
}
