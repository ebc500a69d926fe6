package dev.shuffleboard.spark;

import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.regex.Pattern;

/** Trades the token file for the pass that all of this process's calls share. */
final class Login {
  /** A daemon may be waiting for the API server. */
  private static final int TIMEOUT_MILLIS = 15_000;

  private static final long QUIET_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** Makes the renewal hourly. */
  private static final long REFRESHES_PER_RENEWAL = 60;

  private static final Pattern FIT_FOR_A_HEADER = Pattern.compile("[!-~]{1,16384}");

  static final class Pass {
    String token;
    String namespace;
    long renewAt;
  }

  private final Settings settings;
  private final Transport transport;
  private final ReentrantLock turn = new ReentrantLock();

  private volatile Pass pass;
  private volatile String namespace;
  private boolean namespaceIsFixed;
  private long quietUntil = System.nanoTime();
  private IOException lastFailure;

  /** The driver's first login decides the namespace of the application. */
  Login(Settings settings, Transport transport, boolean isDriver) {
    this.settings = settings;
    this.transport = transport;
    this.namespace = settings.namespace;
    this.namespaceIsFixed = !isDriver;
  }

  String namespace() {
    return namespace;
  }

  /** Null without a token file. Logs in at the node if this process has not done so yet. */
  String pass(Address node, BooleanSupplier cancelled) throws IOException {
    if (settings.tokenFile == null) {
      return null;
    }
    if (pass == null) {
      inTurn(cancelled, () -> pass == null, node);
    }
    return pass.token;
  }

  /**
   * The pass to try after the node refused that one. Callers share one login, and make at most one
   * a second, so the result can be the same pass.
   */
  String replace(String refused, Address node, BooleanSupplier cancelled) throws IOException {
    if (settings.tokenFile == null) {
      throw Denied.lasting(
          "it requires a token, and neither "
              + Settings.TOKEN_FILE
              + " nor "
              + Settings.TOKEN_VARIABLE
              + " is set");
    }
    IOException failure =
        inTurn(
            cancelled,
            () -> pass.token.equals(refused) && System.nanoTime() - quietUntil > 0,
            node);
    if (failure != null && pass.token.equals(refused)) {
      throw Denied.forNow("it refuses the pass, and a new login failed: " + failure.getMessage());
    }
    return pass.token;
  }

  boolean isDue() {
    Pass current = pass;
    return current != null && System.nanoTime() - current.renewAt >= 0;
  }

  /** A failure leaves the pass as it is. */
  void renew(Address node) throws IOException {
    inTurn(() -> false, this::isDue, node);
  }

  /** Logs in if that is still needed once it is the caller's turn. Returns the latest failure. */
  private IOException inTurn(BooleanSupplier cancelled, BooleanSupplier needed, Address node)
      throws IOException {
    awaitTurn(cancelled);
    try {
      if (needed.getAsBoolean()) {
        try {
          pass = logIn(node, cancelled);
          lastFailure = null;
        } catch (IOException e) {
          lastFailure = e;
          throw e;
        } finally {
          quietUntil = System.nanoTime() + QUIET_NANOS;
        }
      }
      return lastFailure;
    } finally {
      turn.unlock();
    }
  }

  private void awaitTurn(BooleanSupplier cancelled) throws InterruptedIOException {
    try {
      while (!turn.tryLock(100, TimeUnit.MILLISECONDS)) {
        if (cancelled.getAsBoolean()) {
          throw new InterruptedIOException("the call was cancelled");
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("the call was interrupted");
    }
  }

  private Pass logIn(Address node, BooleanSupplier cancelled) throws IOException {
    String token = settings.tokenFile.read();
    if (!FIT_FOR_A_HEADER.matcher(token).matches()) {
      throw Denied.lasting(settings.tokenFile + " must hold one token and nothing else, in UTF-8");
    }
    Pass fresh;
    try {
      Request request = new Request("POST", "/v1/login");
      int millis = Math.min(TIMEOUT_MILLIS, settings.stallMillis);
      fresh = transport.call(node, request, token, millis, cancelled, this::read);
    } catch (Refusal e) {
      String message = "the login with " + settings.tokenFile + " failed: " + e.getMessage();
      throw Refusal.isFinal(e) || Refusal.isUnauthenticated(e)
          ? Denied.lasting(message)
          : Denied.forNow(message);
    }
    if (namespaceIsFixed && !fresh.namespace.equals(namespace)) {
      throw Denied.lasting(
          settings.tokenFile
              + " is for namespace "
              + fresh.namespace
              + ", but the driver logged in to "
              + namespace
              + ". A driver and its executors need tokens of the same namespace");
    }
    namespace = fresh.namespace;
    namespaceIsFixed = true;
    return fresh;
  }

  Pass read(InputStream body) throws IOException {
    Pass read =
        Json.read(
            body,
            answer -> {
              Pass fresh = new Pass();
              fresh.token = answer.get("token").getAsString();
              fresh.namespace = answer.get("namespace").getAsString();
              long valid = TimeUnit.SECONDS.toMillis(answer.get("validSeconds").getAsLong());
              long millis =
                  Math.min(REFRESHES_PER_RENEWAL * settings.credentialsRefreshMillis, valid / 4);
              fresh.renewAt =
                  System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(Math.max(0, millis));
              return fresh;
            });
    if (!FIT_FOR_A_HEADER.matcher(read.token).matches() || !Settings.isNamespace(read.namespace)) {
      throw new IOException("its answer to the login is malformed");
    }
    return read;
  }
}
