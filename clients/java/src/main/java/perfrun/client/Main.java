package perfrun.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * Speaks perfrun's client protocol (docs/clients.md). The one optional argument
 * is a file to write frames to in place of standard output.
 */
public final class Main {
    private interface Request {
        void run() throws Exception;
    }

    private final ObjectMapper json = new ObjectMapper();
    private final ExecutorService requests = Executors.newCachedThreadPool();
    private final Map<Integer, AutoCloseable> connections = new ConcurrentHashMap<>();
    private final Output output;
    private volatile Broker broker;

    private Main(Output output) {
        this.output = output;
    }

    public static void main(String[] args) {
        // The library's threads would keep a broken client alive.
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            System.exit(1);
        });
        System.setOut(System.err);
        if (System.getProperty("org.slf4j.simpleLogger.defaultLogLevel") == null) {
            System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "warn");
        }
        try {
            Output output = new Output(args.length > 0 ? new FileOutputStream(args[0]) : new FileOutputStream(FileDescriptor.out));
            new Main(output).serve(new DataInputStream(new BufferedInputStream(new FileInputStream(FileDescriptor.in), 64 << 10)));
        } catch (IOException e) {
            e.printStackTrace();
            System.exit(1);
        }
        System.exit(0); // runs the shutdown hooks, which finish a recording
    }

    private void serve(DataInputStream input) throws IOException {
        byte[] data = new byte[64 << 10];
        for (int type; (type = input.read()) >= 0; ) {
            int id = input.readInt();
            int length = input.readInt();
            if (data.length < length) {
                data = new byte[length];
            }
            input.readFully(data, 0, length);
            if (type == 'S') {
                send((Gateway) connections.get(id), ByteBuffer.wrap(data, 0, length));
            } else {
                answer(id, request(type, id, json.readTree(data, 0, length)));
            }
        }
    }

    private static void send(Gateway gateway, ByteBuffer records) {
        while (records.hasRemaining()) {
            long token = records.getLong();
            int topic = records.getInt();
            String key = Integer.toUnsignedString(records.getInt());
            byte[] body = new byte[records.getInt()];
            records.get(body);
            gateway.send(token, topic, key, body);
        }
    }

    private Request request(int type, int id, JsonNode body) throws IOException {
        return switch (type) {
            case 'H' -> () -> broker = Broker.of(body);
            case 'P' -> () -> connections.put(id, broker.gateway(body, id, output));
            case 'C' -> () -> connections.put(id, broker.subscriber(body, id, output));
            case 'X' -> () -> connections.remove(id).close();
            default -> throw new IOException("a frame of unknown type " + type);
        };
    }

    /** Requests wait for the broker, so they run beside the sends of other connections. */
    private void answer(int id, Request request) {
        requests.execute(() -> {
            try {
                request.run();
                output.reply(id, null);
            } catch (Exception e) {
                e.printStackTrace();
                output.reply(id, e);
            }
        });
    }
}
