package dev.shuffleboard.spark;

import java.io.IOException;

/** This process and a node do not accept each other, which says nothing about the node's data. */
final class Denied extends IOException {
  private static final long serialVersionUID = 1;

  /** False if a rollout or a rotation that is under way may put it right. */
  final boolean lasting;

  private Denied(String message, boolean lasting) {
    super(message);
    this.lasting = lasting;
  }

  static Denied lasting(String message) {
    return new Denied(message, true);
  }

  static Denied forNow(String message) {
    return new Denied(message, false);
  }
}
