import java.io.*;
import java.lang.invoke.MethodHandles;
import java.lang.management.ManagementFactory;
import java.net.*;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongUnaryOperator;

/** As main.go, for a JVM: Stalls PORT HOST TARGETPORT DIR PLANT... */
public class Stalls {
    static final int MESSAGE = 1024, LENGTH = 200;
    static final Map<String, SynchronousQueue<Task>> errands = Map.of("publish", new SynchronousQueue<>(), "delivery", new SynchronousQueue<>());
    static final Object guard = new Object(), sideline = new Object();
    static final ReentrantLock lock = new ReentrantLock();
    static volatile boolean loaded;
    static volatile long sink;
    static Object[] heap;

    interface Task { void run() throws Exception; }

    static Thread start(String name, Task task) {
        Thread thread = new Thread(() -> {
            try { task.run(); } catch (Exception e) { e.printStackTrace(); }
        }, name);
        thread.start();
        return thread;
    }

    public static void main(String[] args) throws Exception {
        if (String.join(" ", args).matches(".*(gc|safepoint).*")) {
            for (int i = 0; i < 4_000_000; i++) heap = new Object[] {heap};
            System.gc();
        }
        ManagementFactory.getThreadMXBean().dumpAllThreads(false, false);
        start("planter", () -> plantAll(Path.of(args[3], "dirty"), Arrays.copyOfRange(args, 4, args.length)));
        ServerSocket listener = new ServerSocket(Integer.parseInt(args[0]));
        for (int i = 0; ; i += 2) {
            Socket client = listener.accept(), server = new Socket(args[1], Integer.parseInt(args[2]));
            start("relay-" + i, () -> pass(client, server, "publish"));
            start("relay-" + (i + 1), () -> pass(server, client, "delivery"));
        }
    }

    static void pass(Socket from, Socket to, String side) throws Exception {
        byte[] buffer = new byte[32 << 10];
        try (to) {
            to.setTcpNoDelay(true);
            for (int n; (n = from.getInputStream().read(buffer)) > 0; to.getOutputStream().write(buffer, 0, n)) {
                if (n < MESSAGE) continue;
                loaded = true;
                Task errand = errands.get(side).poll();
                if (errand != null) errand.run();
            }
        } catch (IOException closed) {
            // The other direction has ended.
        }
    }

    static void onPath(String side, Task errand) throws Exception {
        CountDownLatch done = new CountDownLatch(1);
        errands.get(side).put(() -> { errand.run(); done.countDown(); });
        done.await();
    }

    static long now() { return ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now()); }

    static void plantAll(Path path, String[] plants) throws Exception {
        while (!loaded) Thread.sleep(10);
        for (int i = 0; i < plants.length; i++) {
            FileChannel file = plants[i].contains("disk") ? dirtyFile(path) : null;
            Thread.sleep(700);
            String side = i % 2 == 0 ? "publish" : "delivery";
            long from = now();
            List<Thread> all = new ArrayList<>();
            for (String name : plants[i].split("\\+")) all.add(start("holder", () -> stall(name, side, file)));
            for (Thread thread : all) thread.join();
            System.out.println("planted " + plants[i] + " " + side + " " + from + " " + now());
        }
    }

    static void stall(String name, String side, FileChannel file) throws Exception {
        switch (name) {
            case "gc" -> System.gc();
            case "safepoint" -> ManagementFactory.getThreadMXBean().dumpAllThreads(true, true);
            case "lock" -> hold(guard, () -> onPath(side, () -> enter(guard)), () -> Thread.sleep(LENGTH));
            case "lockeddisk" -> hold(guard, () -> onPath(side, () -> enter(guard)), () -> file.force(true));
            case "reentrantlock" -> {
                lock.lock();
                start("helper", () -> onPath(side, () -> { lock.lock(); lock.unlock(); }));
                Thread.sleep(LENGTH);
                lock.unlock();
            }
            case "disk" -> onPath(side, () -> file.force(true));
            case "sleep" -> onPath(side, () -> Thread.sleep(LENGTH));
            case "blockingjit" -> { LongUnaryOperator code = newCode(); onPath(side, () -> heat(code)); }
            case "jit" -> { heat(newCode()); Thread.sleep(3 * LENGTH); }
            case "decoylock" -> hold(sideline, () -> enter(sideline), () -> Thread.sleep(LENGTH));
            case "decoydisk" -> file.force(true);
            case "decoyjit" -> heat(newCode());
            default -> throw new IllegalArgumentException(name);
        }
    }

    static void hold(Object monitor, Task waiter, Task meanwhile) throws Exception {
        synchronized (monitor) {
            start("helper", waiter);
            meanwhile.run();
        }
    }

    static void enter(Object monitor) {
        synchronized (monitor) { sink++; }
    }

    static FileChannel dirtyFile(Path path) throws Exception {
        FileChannel file = FileChannel.open(path, StandardOpenOption.CREATE, StandardOpenOption.WRITE);
        ByteBuffer block = ByteBuffer.allocateDirect(1 << 20);
        for (int i = 0; i < 160; i++, Thread.sleep(1)) file.write(block.clear());
        return file;
    }

    /** Each copy of the class has to be compiled anew. */
    static LongUnaryOperator newCode() throws Exception {
        byte[] code = Stalls.class.getResourceAsStream("Tangle.class").readAllBytes();
        return (LongUnaryOperator) MethodHandles.lookup().defineHiddenClass(code, true).lookupClass().getDeclaredConstructor().newInstance();
    }

    static void heat(LongUnaryOperator code) {
        for (int i = 0; i < 40; i++) sink += code.applyAsLong(i);
    }
}

/** Quick to run and slow to compile: inlining makes hundreds of loops of it. */
class Tangle implements LongUnaryOperator {
    final long[] cells = new long[3];

    public long applyAsLong(long x) { return c(c(c(c(x)))); }
    long c(long x) { return b(b(b(b(x)))); }
    long b(long x) { return a(a(a(a(x)))); }
    long a(long x) {
        for (int i = 0; i < cells.length; i++) x = x * 31 + (cells[i] ^= x);
        return x;
    }
}
