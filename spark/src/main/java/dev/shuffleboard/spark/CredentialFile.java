package dev.shuffleboard.spark;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** A small text file that may be replaced at any time. No message quotes what it holds. */
final class CredentialFile {
  private static final int MAX_BYTES = 1 << 20;

  private final String setting;
  private final String path;

  CredentialFile(String setting, String path) {
    this.setting = setting;
    this.path = path;
  }

  /** Drops byte order marks, and white space at either end. */
  static String trim(String text) {
    return text.replace("\uFEFF", "").strip();
  }

  String read() throws Denied {
    byte[] bytes;
    try (InputStream in = Files.newInputStream(Path.of(path))) {
      bytes = in.readNBytes(MAX_BYTES + 1);
    } catch (NoSuchFileException e) {
      throw Denied.lasting(this + " does not exist");
    } catch (IOException | InvalidPathException e) {
      throw Denied.lasting(this + " cannot be read: " + e.toString().replace(path, "it"));
    }
    if (bytes.length > MAX_BYTES) {
      throw Denied.lasting(this + " is larger than 1 MiB");
    }
    String text = trim(new String(bytes, StandardCharsets.UTF_8));
    if (text.isEmpty()) {
      throw Denied.lasting(this + " is empty");
    }
    return text;
  }

  @Override
  public String toString() {
    boolean mayBeAToken = path.length() > 48 && !path.contains("/");
    return mayBeAToken
        ? "the file named by " + setting + " (which takes a path, not the contents)"
        : "the file " + path + " (" + setting + ")";
  }
}
