package dev.shuffleboard.spark;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Proxy;
import java.net.Socket;

/**
 * The socket under TLS. Java reads each record of 16 KiB in two system calls and writes it in one,
 * so this gathers several.
 */
final class RecordSocket extends Socket {
  private static final int BUFFER_BYTES = 68 << 10;

  private InputStream input;
  private OutputStream output;
  private boolean holding;

  RecordSocket() {
    super(Proxy.NO_PROXY);
  }

  /** Until {@link #release}, only full buffers are sent. */
  void hold() {
    holding = true;
  }

  void release() throws IOException {
    holding = false;
    getOutputStream().flush();
  }

  @Override
  public InputStream getInputStream() throws IOException {
    if (input == null) {
      input =
          new BufferedInputStream(super.getInputStream(), BUFFER_BYTES) {
            @Override
            public int available() {
              return count - pos;
            }
          };
    }
    return input;
  }

  @Override
  public OutputStream getOutputStream() throws IOException {
    if (output == null) {
      output =
          new BufferedOutputStream(super.getOutputStream(), BUFFER_BYTES) {
            @Override
            public void flush() throws IOException {
              if (!holding) {
                super.flush();
              }
            }
          };
    }
    return output;
  }
}
