package dev.shuffleboard.spark;

import java.io.IOException;
import java.io.InputStream;
import java.util.Set;

/** A daemon's answer that it will not do what was asked. */
final class Refusal extends IOException {
  private static final long serialVersionUID = 1;
  private static final Set<String> FINAL_CODES =
      Set.of("invalid", "unknown_call", "conflict", "app_ended", "shuffle_removed", "forbidden");

  private final String code;

  private Refusal(String code, String message) {
    super(message);
    this.code = code;
  }

  static Refusal read(int status, InputStream body) {
    try {
      return Json.read(
          body,
          error -> {
            String code = error.get("code").getAsString();
            return new Refusal(code, error.get("message").getAsString() + " (" + code + ")");
          });
    } catch (IOException notFromADaemon) {
      return new Refusal("", "HTTP status " + status);
    }
  }

  /** Whether every node would give the same answer, now and later. */
  static boolean isFinal(IOException failure) {
    return failure instanceof Refusal && FINAL_CODES.contains(((Refusal) failure).code);
  }

  /** The node works, but had no turn for the call. */
  static boolean isBusy(IOException failure) {
    return has(failure, "busy");
  }

  static boolean isFull(IOException failure) {
    return has(failure, "full");
  }

  static boolean isOverQuota(IOException failure) {
    return has(failure, "over_quota");
  }

  static boolean isUnauthenticated(IOException failure) {
    return has(failure, "unauthenticated");
  }

  private static boolean has(IOException failure, String code) {
    return failure instanceof Refusal && ((Refusal) failure).code.equals(code);
  }
}
