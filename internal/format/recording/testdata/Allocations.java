import io.netty.buffer.*;
import io.netty.util.concurrent.FastThreadLocalThread;
import java.nio.file.Path;
import java.util.*;
import jdk.jfr.Recording;

/** Makes known allocations from Netty's allocators, into three recordings in a folder. */
public class Allocations {
    static final int MIB = 1 << 20;
    static final List<String> CHUNKS = List.of("AllocateChunk", "FreeChunk", "ReallocateBuffer");
    static final List<String> BUFFERS = List.of("AllocateBuffer", "FreeBuffer");

    interface Work {
        void run() throws Exception;
    }

    public static void main(String[] args) throws Exception {
        Path folder = Path.of(args[0]);
        record(folder.resolve("known.jfr"), true, true, Allocations::known);
        record(folder.resolve("churn.jfr"), true, false, Allocations::churn);
        record(folder.resolve("disabled.jfr"), false, false, Allocations::known);
    }

    static void record(Path path, boolean chunks, boolean buffers, Work work) throws Exception {
        try (Recording recording = new Recording()) {
            Map<String, String> settings = new HashMap<>(Map.of("jdk.ActiveSetting#enabled", "true"));
            CHUNKS.forEach(name -> settings.put("io.netty." + name + "#enabled", "" + chunks));
            BUFFERS.forEach(name -> settings.put("io.netty." + name + "#enabled", "" + buffers));
            recording.setSettings(settings);
            recording.start();
            work.run();
            recording.stop();
            recording.dump(path);
        }
    }

    /** An allocator with one arena of each kind, chunks of 4 MiB and no caches. */
    static ByteBufAllocator pooled() {
        return new PooledByteBufAllocator(true, 1, 1, 8192, 9, 0, 0, false);
    }

    static void known() throws Exception {
        ByteBufAllocator pooled = pooled(), adaptive = new AdaptiveByteBufAllocator(true, true);
        for (String name : List.of("gateway-3-1", "gateway-3-2")) {
            join(new Thread(() -> repeat(500, () -> pooled.directBuffer(256).release()), name));
        }
        join(new FastThreadLocalThread(() -> repeat(300, () -> adaptive.heapBuffer(1025).release()), "loop-1"));
        repeat(3, () -> pooled.directBuffer(5 * MIB).release());
        repeat(7, () -> pooled.heapBuffer(64).capacity(20_000).release());
    }

    /** Each round fills a new chunk past the first, and gives it back. */
    static void churn() throws Exception {
        ByteBufAllocator pooled = pooled();
        ByteBuf held = pooled.directBuffer(3 * MIB);
        for (int round = 0; round < 60; round++) {
            drop(take(pooled));
            Thread.sleep(25);
        }
        Objects.requireNonNull(held);
    }

    static ByteBuf take(ByteBufAllocator allocator) {
        return allocator.directBuffer(3 * MIB);
    }

    static void drop(ByteBuf buffer) throws InterruptedException {
        join(new Thread(() -> buffer.release(), "evictor-1"));
    }

    static void repeat(int times, Runnable action) {
        for (int i = 0; i < times; i++) {
            action.run();
        }
    }

    static void join(Thread thread) throws InterruptedException {
        thread.start();
        thread.join();
    }
}
