import com.sun.management.OperatingSystemMXBean;
import java.io.*;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import org.apache.pulsar.testclient.*;
import picocli.CommandLine;

/**
 * Runs pulsar-perf's commands, unchanged, again and again in one JVM, as WarmTools does Kafka's. The tool
 * looks for its own end only every ten seconds, so a command is timed by what it logs, and then interrupted.
 */
public class WarmPulsarPerf {
    static final PrintStream out = System.out;
    static final OperatingSystemMXBean system = (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    static volatile CompletableFuture<String> done;
    static volatile long cpuBefore;

    public static void main(String[] args) throws Exception {
        System.setOut(new PrintStream(new ByteArrayOutputStream() {
            @Override
            public synchronized void flush() {
                read(toString());
                reset();
            }
        }));
        PerfClientUtils.setExitProcedure(code -> {});
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            String[] words = line.split(" ");
            var command = new CommandLine(words[0].equals("produce") ? new PerformanceProducer() : new PerformanceConsumer());
            done = new CompletableFuture<>();
            var tool = new Thread(() -> {
                command.execute(Arrays.copyOfRange(words, 1, words.length));
                done.complete(null);
            });
            tool.start();
            if (done.get() == null) System.exit(1);
            Thread.sleep(1000); // the producer's last window is still unacknowledged
            tool.interrupt();
            tool.join();
            out.println(done.get());
        }
    }

    static void read(String log) {
        long now = System.currentTimeMillis();
        if (log.contains("Created producers") || log.contains("Start receiving")) {
            cpuBefore = system.getProcessCpuTime();
            out.println("began " + now);
        } else if (log.contains("DONE ")) {
            done.complete("done " + now + " " + (system.getProcessCpuTime() - cpuBefore));
        } else if (log.contains("ERROR")) {
            out.print(log);
        }
    }
}
