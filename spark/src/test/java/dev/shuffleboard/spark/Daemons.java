package dev.shuffleboard.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.File;
import java.io.IOException;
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
import javax.net.ssl.SSLContext;
import org.apache.spark.SparkConf;

/** Real daemons n1, n2 and so on, with two copies. Everyone reaches each through its proxy. */
final class Daemons implements AutoCloseable {
  enum Security {
    /** TLS and tokens, with proxies that hold the daemons' certificate. */
    INSPECTED,
    /** TLS and tokens, with proxies that can only cut connections. */
    END_TO_END,
    INSECURE
  }

  static final String SERVER_NAME = "nodes.shuffleboard.test";
  static final String BINARY = System.getProperty("shuffleboard.binary", "../bin/shuffleboard");

  private final Path root = Files.createTempDirectory("daemons");
  private final Map<String, FaultyProxy> proxies = new TreeMap<>();
  private final Map<String, Process> processes = new ConcurrentHashMap<>();
  private final Thread killOnExit =
      new Thread(() -> processes.values().forEach(Process::destroyForcibly));

  final Credentials credentials =
      new Credentials(root.resolve("credentials"), "127.0.0.1", SERVER_NAME);
  private final SSLContext tls = credentials.context();
  private final HttpClient http =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).sslContext(tls).build();
  private final Security security;
  private final List<String> sharedOptions;

  Daemons(int count, String... options) throws Exception {
    this(Security.INSPECTED, count, options);
  }

  Daemons(Security security, int count, String... options) throws Exception {
    this.security = security;
    sharedOptions = List.of(options);
    useToken(credentials.token("etl", "1h"));
    // A job's copy, which stays as it is when the daemons' changes.
    credentials.write("job-ca.crt", credentials.read("ca.crt"));
    Runtime.getRuntime().addShutdownHook(killOnExit);
    for (int i = 1; i <= count; i++) {
      proxies.put("n" + i, newProxy());
    }
    for (String name : names()) {
      start(name);
    }
  }

  private FaultyProxy newProxy() throws IOException {
    return new FaultyProxy(security == Security.INSPECTED ? tls : null);
  }

  /** Points a job at these daemons. */
  SparkConf configure(SparkConf conf) {
    if (security != Security.INSECURE) {
      conf.set(Settings.CA_FILE, credentials.directory.resolve("job-ca.crt").toString());
      conf.set(Settings.TOKEN_FILE, tokenFile().toString());
    }
    return conf.set(Settings.ENDPOINT, address("n1"));
  }

  Settings settings(Map<String, String> environment, String... settings) {
    SparkConf conf = Support.with(configure(new SparkConf(false)), settings);
    DriverConf.prepare(conf, environment);
    return new Settings(conf, environment);
  }

  /** A driver's side of the plugin, without Spark. */
  Cluster connect(Map<String, String> environment, String... settings) {
    return new Cluster(settings(environment, settings), true);
  }

  Path tokenFile() {
    return credentials.directory.resolve("job-token");
  }

  void useToken(String text) throws Exception {
    credentials.write("job-token", text);
  }

  /** Returns once every daemon has taken up the files. */
  void changeCredentials(Map<String, String> files) throws Exception {
    long logged = Files.size(Support.log());
    for (Map.Entry<String, String> file : files.entrySet()) {
      credentials.write(file.getKey(), file.getValue());
    }
    Support.eventually(
        "the daemons have the new credentials",
        () ->
            Support.logSince(logged)
                    .lines()
                    .filter(line -> line.contains("using new credentials"))
                    .count()
                >= processes.size());
  }

  void answer(String call, int status, String json) {
    proxies.values().forEach(proxy -> proxy.answer(call, status, json));
  }

  void heal() {
    proxies.values().forEach(FaultyProxy::heal);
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
          new ArrayList<>(List.of(BINARY, "node", "--name", name, "--copies", "2"));
      command.addAll(
          security == Security.INSECURE
              ? List.of("--insecure")
              : List.of(
                  "--credentials",
                  credentials.directory.toString(),
                  "--tls-server-name",
                  SERVER_NAME));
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
    proxies.put(name, newProxy()).close();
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
  void cordon(Collection<String> leaving) throws Exception {
    String advice =
        leaving.stream()
            .map(name -> "\"" + name + "\":{\"leaving\":true}")
            .collect(Collectors.joining(",", "{", "}"));
    for (String name : processes.keySet()) {
      HttpRequest request =
          HttpRequest.newBuilder(URI.create("https://" + address(name) + "/v1/admin/advice"))
              .header("Authorization", "Bearer " + credentials.operatorsPass())
              .PUT(HttpRequest.BodyPublishers.ofString(advice))
              .build();
      assertEquals(204, http.send(request, HttpResponse.BodyHandlers.discarding()).statusCode());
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

  private boolean isReady(int port) throws InterruptedException {
    String scheme = security == Security.INSECURE ? "http" : "https";
    HttpRequest request =
        HttpRequest.newBuilder(URI.create(scheme + "://127.0.0.1:" + port + "/readyz")).build();
    try {
      return http.send(request, HttpResponse.BodyHandlers.discarding()).statusCode() == 200;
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
