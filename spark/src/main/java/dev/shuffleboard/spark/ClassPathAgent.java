package dev.shuffleboard.spark;

/** Does nothing, so that {@code -javaagent} can put the jar on any JVM's class path. */
public final class ClassPathAgent {
  private ClassPathAgent() {}

  public static void premain(String arguments) {}
}
