package dev.shuffleboard.spark;

/** A node of the cluster. Its name is stable and its address is not. */
final class Member {
  final String name;
  final Address address;
  final boolean serving;

  Member(String name, Address address, boolean serving) {
    this.name = name;
    this.address = address;
    this.serving = serving;
  }

  @Override
  public String toString() {
    return name + " (" + address + ")";
  }
}
