package dev.shuffleboard.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/** Real daemons n1, n2 and so on, with two copies. Everyone reaches each through its proxy. */
final class Daemons implements AutoCloseable {
  private static final String BINARY =
      System.getProperty("shuffleboard.binary", "../bin/shuffleboard");

  private final Path root = Files.createTempDirectory("daemons");
  private final Map<String, FaultyProxy> proxies = new TreeMap<>();
  private final Map<String, Process> processes = new ConcurrentHashMap<>();
  private final Thread killOnExit =
      new Thread(() -> processes.values().forEach(Process::destroyForcibly));

  private final List<String> sharedOptions;

  Daemons(int count, String... options) throws Exception {
    sharedOptions = List.of(options);
    Runtime.getRuntime().addShutdownHook(killOnExit);
    for (int i = 1; i <= count; i++) {
      proxies.put("n" + i, new FaultyProxy());
    }
    for (String name : names()) {
      start(name);
    }
  }

  Set<String> names() {
    return proxies.keySet();
  }

  FaultyProxy proxy(String name) {
    return proxies.get(name);
  }

  String address(String name) {
    return "127.0.0.1:" + proxy(name).port();
  }

  long requests(String call) {
    return proxies.values().stream().mapToLong(proxy -> proxy.requests(call)).sum();
  }

  String peers(Collection<String> names) {
    return names.stream().map(peer -> peer + "=" + address(peer)).collect(Collectors.joining(","));
  }

  void start(String name, String... options) throws Exception {
    String peers = peers(names());
    // Something else can take a free port before the daemon does.
    for (int tries = 0; tries < 3; tries++) {
      int port;
      try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
        port = free.getLocalPort();
      }
      List<String> command =
          new ArrayList<>(List.of(BINARY, "node", "--name", name, "--insecure", "--copies", "2"));
      command.addAll(List.of("--data-dir", Files.createDirectories(root.resolve(name)).toString()));
      command.addAll(List.of("--listen", "127.0.0.1:" + port, "--peers", peers));
      command.addAll(sharedOptions);
      command.addAll(List.of(options));
      Process process =
          new ProcessBuilder(command)
              .redirectErrorStream(true)
              .redirectOutput(ProcessBuilder.Redirect.appendTo(Support.log().toFile()))
              .start();
      processes.put(name, process);
      Support.eventually(name + " is ready", () -> !process.isAlive() || isReady(port));
      if (process.isAlive()) {
        proxy(name).forwardTo(port);
        return;
      }
    }
    throw new IOException("Daemon " + name + " does not start: see " + Support.log());
  }

  void kill(String name) {

    proxy(name).forwardTo(0);
    processes.remove(name).destroyForcibly().onExit().join();
  }

  /** The process stops, while the kernel keeps its connections open. */
  void freeze(String name) {
    try {
      assertEquals(
          0,
          new ProcessBuilder("sh", "-c", "kill -STOP " + processes.get(name).pid())
              .start()
              .onExit()
              .join()
              .exitValue());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  void readdress(String name) throws IOException {
    proxies.put(name, new FaultyProxy()).close();
  }

  void askToExit(String name) {
    processes.get(name).destroy();
  }

  void terminate(String name) throws InterruptedException {
    askToExit(name);
    processes.get(name).waitFor();
    kill(name);
  }

  /** Tells every node, as the operator would, that these are leaving. */
  void cordon(Collection<String> leaving) throws IOException, InterruptedException {
    String advice =
        leaving.stream()
            .map(name -> "\"" + name + "\":{\"leaving\":true}")
            .collect(Collectors.joining(",", "{", "}"));
    for (String name : processes.keySet()) {
      HttpRequest request =
          HttpRequest.newBuilder(URI.create("http://" + address(name) + "/v1/admin/advice"))
              .version(HttpClient.Version.HTTP_1_1)
              .PUT(HttpRequest.BodyPublishers.ofString(advice))
              .build();
      assertEquals(
          204,
          HttpClient.newHttpClient()
              .send(request, HttpResponse.BodyHandlers.discarding())
              .statusCode());
    }
  }

  List<File> files(String name) {
    return Support.filesUnder(root.resolve(name).toFile());
  }

  List<File> segments(String name) {
    return files(name).stream().filter(file -> file.getName().endsWith(".seg")).sorted().toList();
  }

  List<File> segments() {
    return names().stream().flatMap(name -> segments(name).stream()).toList();
  }

  /** In every shuffle. The daemons restart, since they remember files and keep them open. */
  void loseEveryCopyOfMap(int map) throws Exception {
    List.copyOf(processes.keySet()).forEach(this::kill);
    deleteEveryCopyOfMap(map);
    for (String name : names()) {
      start(name);
    }
  }

  void deleteEveryCopyOfMap(int map) throws IOException {
    for (File segment : segments()) {
      if (segment.getName().endsWith("-" + map + ".seg")) {
        Files.delete(segment.toPath());
      }
    }
  }

  private static boolean isReady(int port) {
    try (InputStream answer =
        URI.create("http://127.0.0.1:" + port + "/readyz").toURL().openStream()) {
      answer.readAllBytes();
      return true;
    } catch (IOException notYet) {
      return false;
    }
  }

  @Override
  public void close() {
    List.copyOf(processes.keySet()).forEach(this::kill);
    proxies.values().forEach(FaultyProxy::close);
    Runtime.getRuntime().removeShutdownHook(killOnExit);
    Support.deleteTree(root.toFile());
  }
}
