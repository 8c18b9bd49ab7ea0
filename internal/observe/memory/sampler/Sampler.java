package perfrun;

import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.instrument.Instrumentation;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryMXBean;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.lang.management.MemoryUsage;
import java.nio.charset.StandardCharsets;
import java.util.List;
import javax.management.ObjectName;

/**
 * Writes a line of tab-separated key=value pairs twice a second: the JVM's accounts, and the
 * kernel's of the same instant. It only reads, and never lets a failure reach the program.
 */
public final class Sampler extends Thread {
  private static final String[] STATS = {
      "anon", "file", "inactive_file", "kernel", "kernel_stack", "pagetables", "percpu", "slab", "sock",
      "total_rss", "total_cache", "total_inactive_file", "shmem", "total_shmem", "VmRSS:", "RssAnon:", "RssShmem:"};

  private final Instrumentation instrumentation;
  private final OutputStream out;
  private final boolean cgroup;
  private final boolean tracking;
  private final StringBuilder line = new StringBuilder();
  // Looking these up costs more than reading them.
  private final MemoryMXBean memory = ManagementFactory.getMemoryMXBean();
  private final List<MemoryPoolMXBean> pools = ManagementFactory.getMemoryPoolMXBeans();
  private final List<BufferPoolMXBean> buffers = ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class);
  private final byte[] data = new byte[8192];
  private Class<?> netty;
  private int samples;

  /** The options are three characters, "c" or "-" for cgroup, "t" or "-" for tracking and ":", then a folder. */
  public static void premain(String options, Instrumentation instrumentation) {
    try {
      final Sampler sampler = new Sampler(options, instrumentation);
      sampler.sample();
      sampler.start();
      Runtime.getRuntime().addShutdownHook(new Thread(new Runnable() {
        public void run() {
          sampler.sample();
        }
      }, "perfrun-memory-last"));
    } catch (Throwable failure) {
      System.err.println("perfrun cannot sample this JVM's memory: ".concat(failure.toString()));
    }
  }

  private Sampler(String options, Instrumentation instrumentation) throws IOException {
    super("perfrun-memory");
    setDaemon(true);
    this.instrumentation = instrumentation;
    cgroup = options.charAt(0) == 'c';
    tracking = options.charAt(1) == 't';
    out = new FileOutputStream(options.substring(3) + "/" + System.currentTimeMillis() + "-" + System.nanoTime() + ".samples");
  }

  @Override
  public void run() {
    while (true) {
      try {
        Thread.sleep(500);
        sample();
      } catch (Throwable interruptedOrOutOfMemory) {
        // The next turn may do better.
      }
    }
  }

  private synchronized void sample() {
    try {
      findNetty();
      line.setLength(0);
      // The slowest reading goes first, so that the others lie close together.
      if (tracking && samples > 1) {
        readTracking();
      }
      add("at", System.currentTimeMillis());
      readPools();
      readKernel();
      out.write(line.append('\n').toString().getBytes(StandardCharsets.UTF_8));
    } catch (Throwable outOfMemoryOrDisk) {
      // A missing sample is all that follows.
    }
  }

  private void add(String key, long value) {
    line.append(key).append('=').append(value).append('\t');
  }

  private void readPools() {
    MemoryUsage heap = memory.getHeapMemoryUsage();
    add("heap.used", heap.getUsed());
    add("heap.committed", heap.getCommitted());
    add("heap.max", heap.getMax());
    long code = 0;
    for (MemoryPoolMXBean pool : pools) {
      // The compressed class space is a pool too, but Metaspace includes it.
      if (pool.getName().equals("Metaspace")) {
        add("metaspace", pool.getUsage().getCommitted());
        add("metaspace.max", pool.getUsage().getMax());
      } else if (pool.getType() == MemoryType.NON_HEAP && pool.getName().startsWith("Code")) {
        code += pool.getUsage().getUsed();
      } else if (pool.getName().equals("ZHeap") || pool.getName().equals("ZGC Old Generation")) {
        add("heap.shared", 1);
      }
    }
    add("code", code);
    for (BufferPoolMXBean pool : buffers) {
      if (pool.getName().equals("direct")) {
        add("direct", pool.getMemoryUsed());
      }
    }
    if (netty != null) {
      try {
        boolean apart = (Boolean) netty.getMethod("useDirectBufferNoCleaner").invoke(null);
        add(apart ? "netty.apart" : "netty.within", (Long) netty.getMethod("usedDirectMemory").invoke(null));
      } catch (ReflectiveOperationException | LinkageError otherRelease) {
        netty = null;
      }
    }
  }

  /** Listing classes is costly, so it is done at ever longer intervals, and never loads one. */
  private void findNetty() {
    samples++;
    if (netty != null || samples > 256 || Integer.bitCount(samples) != 1) {
      return;
    }
    for (Class<?> loaded : instrumentation.getAllLoadedClasses()) {
      if (loaded.getName().equals("io.netty.util.internal.PlatformDependent")) {
        netty = loaded;
      }
    }
  }

  private void readTracking() throws Exception {
    String summary = (String) ManagementFactory.getPlatformMBeanServer().invoke(
        new ObjectName("com.sun.management:type=DiagnosticCommand"), "vmNativeMemory",
        new Object[] {new String[] {"summary", "scale=KB"}}, new String[] {String[].class.getName()});
    for (String row : summary.split("\n")) {
      int name = row.indexOf(" (reserved=");
      int committed = row.indexOf("committed=");
      if (row.startsWith("-") && name > 0 && committed > 0) {
        long kibibytes = Long.parseLong(row.substring(committed + 10, row.indexOf("KB", committed)));
        add("nmt." + row.substring(1, name).trim(), kibibytes << 10);
      }
    }
  }

  private void readKernel() {
    String root = "/sys/fs/cgroup/";
    if (cgroup && readNumber(root + "memory.current", "total")) {
      readTable(root + "memory.stat");
    } else if (cgroup && readNumber(root + "memory/memory.usage_in_bytes", "total")) {
      readTable(root + "memory/memory.stat");
      readNumber(root + "memory/memory.kmem.usage_in_bytes", "kmem");
    } else {
      readTable("/proc/self/status");
    }
  }

  private boolean readNumber(String path, String key) {
    String text = read(path).trim();
    if (!text.isEmpty()) {
      add(key, Long.parseLong(text));
    }
    return !text.isEmpty();
  }

  /** Only the wanted rows are parsed: code that runs this seldom stays in the interpreter. */
  private void readTable(String path) {
    String table = "\n".concat(read(path));
    for (String key : STATS) {
      String start = "\n".concat(key.endsWith(":") ? key : key.concat(" "));
      int at = table.indexOf(start);
      int end = table.indexOf('\n', at + 1);
      if (at >= 0 && end > at) {
        add(key, Long.parseLong(table.substring(at + start.length(), end).replace("kB", "").trim()));
      }
    }
  }

  /** Not through a channel, which would take direct memory of its own. */
  private String read(String path) {
    try (InputStream in = new FileInputStream(path)) {
      int size = 0;
      for (int n; size < data.length && (n = in.read(data, size, data.length - size)) > 0; ) {
        size += n;
      }
      return new String(data, 0, size, StandardCharsets.ISO_8859_1);
    } catch (IOException absent) {
      return "";
    }
  }
}
