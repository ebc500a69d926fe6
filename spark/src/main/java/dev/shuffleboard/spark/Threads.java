package dev.shuffleboard.spark;

import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;

/** Named daemon threads that carry nothing over from the task that happened to start them. */
final class Threads {
  private Threads() {}

  static ThreadFactory named(String role) {
    AtomicInteger count = new AtomicInteger();
    return work -> {
      String name = "shuffleboard-" + role + "-" + count.incrementAndGet();
      Thread thread = new Thread(null, work, name, 0, false);
      thread.setDaemon(true);
      thread.setContextClassLoader(Threads.class.getClassLoader());
      return thread;
    };
  }

  /** Its threads end when idle, so it needs no shutdown. The caller bounds the queue. */
  static ExecutorService pool(String role, int size) {
    ThreadPoolExecutor pool =
        new ThreadPoolExecutor(
            size, size, 30, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), named(role));
    pool.allowCoreThreadTimeOut(true);
    return pool;
  }

  /** Waits until the work is done, the time is up or the caller is cancelled. */
  static void await(Future<?> work, long millis, BooleanSupplier cancelled) {
    long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(millis);
    while (!cancelled.getAsBoolean() && deadline - System.nanoTime() > 0) {
      try {
        work.get(Math.min(deadline - System.nanoTime(), 100_000_000), TimeUnit.NANOSECONDS);
        return;
      } catch (TimeoutException stillRunning) {
        continue;
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        return;
      } catch (ExecutionException e) {
        throw new IllegalStateException(e.getCause());
      }
    }
  }
}
