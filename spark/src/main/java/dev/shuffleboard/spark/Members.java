package dev.shuffleboard.spark;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.io.IOException;
import java.io.InputStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** One node's answer to who is in the cluster. */
final class Members {
  static final Members NONE = new Members("", 0, Map.of());

  final String answeredBy;
  final int copies;
  private final Map<String, Member> byName;
  private final List<Member> inNameOrder;

  private Members(String answeredBy, int copies, Map<String, Member> sorted) {
    this.answeredBy = answeredBy;
    this.copies = copies;
    this.byName = new HashMap<>(sorted);
    this.inNameOrder = List.copyOf(sorted.values());
  }

  static Members read(InputStream body, boolean tls) throws IOException {
    return Json.read(
        body,
        answer -> {
          String serverName =
              answer.has("serverName") ? answer.get("serverName").getAsString() : "";
          Map<String, Member> members = new TreeMap<>();
          for (JsonElement element : Json.list(answer, "members")) {
            JsonObject member = element.getAsJsonObject();
            String name = member.get("name").getAsString();
            Address address = Address.ofMember(member.get("url").getAsString(), tls, serverName);
            members.put(
                name,
                new Member(name, address, member.get("state").getAsString().equals("Serving")));
          }
          return new Members(
              answer.get("self").getAsString(), answer.get("copies").getAsInt(), members);
        });
  }

  List<Member> all() {
    return inNameOrder;
  }

  /** Null if there is none. */
  Member named(String name) {
    return byName.get(name);
  }
}
