package dev.shuffleboard.spark;

import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.HttpException;
import org.apache.hc.core5.http.HttpHost;
import org.apache.hc.core5.http.config.Http1Config;
import org.apache.hc.core5.http.impl.io.DefaultBHttpClientConnection;
import org.apache.hc.core5.http.io.entity.EntityTemplate;
import org.apache.hc.core5.http.message.BasicClassicHttpRequest;
import org.apache.hc.core5.io.Closer;

/** A keep-alive HTTP connection that another thread can cut. */
final class Connection {
  private static final int CONNECT_MILLIS = 5_000;
  private static final int BUFFER_BYTES = 32 << 10;

  /** A daemon sends one every 5 s while it works on an upload, so this is an hour. */
  private static final int MAX_INTERIM_RESPONSES = 720;

  private static final Http1Config CONFIG =
      Http1Config.custom()
          .setBufferSize(BUFFER_BYTES)
          .setChunkSizeHint(BUFFER_BYTES)
          .setMaxLineLength(8192)
          .setMaxHeaderCount(100)
          .build();

  final Address address;
  private final Trust trust;

  /** Below any TLS, whose own close would wait for a blocked write. */
  private final Socket socket;

  private final DefaultBHttpClientConnection http = new DefaultBHttpClientConnection(CONFIG);

  private volatile BooleanSupplier cancelled = () -> false;
  private volatile int stallMillis;
  private volatile boolean sending;
  private volatile boolean stalled;
  private volatile long lastUse = System.nanoTime();

  Connection(Address address, Trust trust) {
    this(address, trust, address.tls ? new RecordSocket() : new Socket(Proxy.NO_PROXY));
  }

  Connection(Address address, Trust trust, Socket socket) {
    this.address = address;
    this.trust = trust;
    this.socket = socket;
  }

  Response exchange(Request request, String token, int stallMillis, BooleanSupplier cancelled)
      throws IOException {
    this.stallMillis = stallMillis;
    this.cancelled = cancelled;
    try {
      if (!socket.isConnected()) {
        socket.setTcpNoDelay(true);
        socket.connect(
            new InetSocketAddress(address.host, address.port),
            Math.min(CONNECT_MILLIS, stallMillis));
        socket.setSoTimeout(stallMillis);
        http.bind(address.tls ? trust.secure(socket, address) : socket);
      }
      socket.setSoTimeout(stallMillis);
      send(request, token);
      return new Response(receive());
    } catch (HttpException e) {
      throw new IOException("the answer is not HTTP: " + e.getMessage(), e);
    } catch (IOException e) {
      throw stalled ? new SocketTimeoutException("it took no data for " + stallMillis + " ms") : e;
    }
  }

  private void send(Request request, String token) throws IOException, HttpException {
    BasicClassicHttpRequest message =
        new BasicClassicHttpRequest(request.method, (HttpHost) null, request.path);
    message.addHeader("Host", address.authority());
    message.addHeader("Content-Length", request.length);
    if (token != null) {
      message.addHeader("Authorization", "Bearer " + token);
    }
    message.setEntity(
        new EntityTemplate(request.length, null, null, out -> request.body.writeTo(watched(out))));
    touch();
    sending = true;
    try {
      if (address.tls) {
        ((RecordSocket) socket).hold();
      }
      http.sendRequestHeader(message);
      http.sendRequestEntity(message);
      http.flush();
      if (address.tls) {
        ((RecordSocket) socket).release();
      }
    } finally {
      sending = false;
    }
  }

  private OutputStream watched(OutputStream body) {
    return new FilterOutputStream(body) {
      @Override
      public void write(byte[] bytes, int offset, int length) throws IOException {
        touch();
        out.write(bytes, offset, length);
      }
    };
  }

  private ClassicHttpResponse receive() throws IOException, HttpException {
    for (int i = 0; i <= MAX_INTERIM_RESPONSES; i++) {
      ClassicHttpResponse response = receiveHeader();
      if (response == null) {
        throw new IOException("it closed the connection without an answer");
      }
      if (response.getCode() >= 200) {
        if (response.getCode() != 204) {
          http.receiveResponseEntity(response);
        }
        return response;
      }
    }
    throw new SocketTimeoutException("it kept the request waiting for an hour");
  }

  private ClassicHttpResponse receiveHeader() throws IOException, HttpException {
    try {
      return http.receiveResponseHeader();
    } catch (IllegalArgumentException impossibleNumber) {
      throw new HttpException(impossibleNumber.getMessage());
    }
  }

  /** Sockets have no write timeout and ignore interrupts, so a watchdog calls this. */
  void cutIfStuck() {
    if (sending && millisSinceUse() > stallMillis) {
      stalled = true;
      close();
    } else if (cancelled.getAsBoolean()) {
      close();
    }
  }

  /** Lets go of the caller, whose cancellation no longer concerns this connection. */
  void park() {
    cancelled = () -> false;
    touch();
  }

  long millisSinceUse() {
    return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - lastUse);
  }

  private void touch() {
    lastUse = System.nanoTime();
  }

  void close() {
    Closer.closeQuietly(socket);
  }
}
