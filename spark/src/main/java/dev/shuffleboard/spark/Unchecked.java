package dev.shuffleboard.spark;

/** Spark is written in Scala, and expects checked exceptions from methods that declare none. */
final class Unchecked {
  private Unchecked() {}

  /** Never returns. The result lets a caller write {@code throw}. */
  @SuppressWarnings("unchecked")
  static <T extends Throwable> RuntimeException raise(Throwable failure) throws T {
    throw (T) failure;
  }
}
