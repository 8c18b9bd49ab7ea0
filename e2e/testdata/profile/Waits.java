import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/** A JVM with many idle threads. Its argument plants a lock: monitor, reentrant, or none. */
public class Waits {
  static final Object MONITOR = new Object();
  static final ReentrantLock LOCK = new ReentrantLock(true);

  public static void main(String[] args) throws Exception {
    var pool = Executors.newFixedThreadPool(16);
    Executors.newScheduledThreadPool(1).scheduleAtFixedRate(() -> pool.execute(() -> {}), 0, 30, TimeUnit.MILLISECONDS);
    for (int i = 0; i < 5 && !args[0].equals("none"); i++) {
      new Thread(args[0].equals("monitor") ? Waits::enter : Waits::lock, "planted-" + i).start();
    }
    System.out.println("waits is ready");
    while (true) nextTask();
  }

  /** Idle, which only a rule of the user's can know. */
  static void nextTask() throws Exception {
    Thread.sleep(100);
  }

  static void enter() {
    while (true) {
      synchronized (MONITOR) {
        hold(30);
      }
      hold(2); // a monitor is not fair, and JFR records only waits that end
    }
  }

  static void lock() {
    while (true) {
      LOCK.lock();
      hold(30);
      LOCK.unlock();
    }
  }

  static void hold(int millis) {
    try {
      Thread.sleep(millis);
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }
}
