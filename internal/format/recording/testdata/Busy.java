/** Computes, allocates and contends for a lock, so that every view has samples. */
public class Busy {
    static final Object LOCK = new Object();
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        Thread other = new Thread(Busy::work);
        other.start();
        work();
        other.join();
    }

    static void work() {
        for (int i = 0; i < 150; i++) {
            synchronized (LOCK) {
                sink = new byte[100_000];
                java.util.concurrent.locks.LockSupport.parkNanos(1_000_000);
            }
        }
    }
}
