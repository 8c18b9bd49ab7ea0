package perfrun.client;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/**
 * Frames for the agent. Records gather while the write before them is under way,
 * so that batches form under load and nothing waits when there is none.
 */
final class Output {
    static final byte ACKNOWLEDGED = 0, FAILED = 1, UNKNOWN = 2, TOO_LARGE = 3;

    /** Consumers wait above this. Outcomes never do: they come on the library's I/O threads. */
    private static final int BACKLOG = 1 << 20;
    private static final int MAX_TEXT = 2000;
    private static final int NO_KEY = -1;
    private static final byte[] NO_TEXT = {};

    private final OutputStream stream;
    private ByteBuffer filling = ByteBuffer.allocate(64 << 10);
    private int frame = -1; // where the last frame starts

    Output(OutputStream stream) throws IOException {
        this.stream = stream;
        stream.write("perfrun-client 1\n".getBytes(StandardCharsets.US_ASCII));
        Thread writer = new Thread(this::write, "perfrun-output");
        writer.setDaemon(true);
        writer.start();
    }

    /** Answers a request; a null error is success. */
    void reply(int id, Throwable error) {
        message('R', id, error);
    }

    /** Tells of a connection that has failed for good. */
    void fatal(int id, Throwable error) {
        message('F', id, error);
    }

    synchronized void outcome(int id, long token, byte outcome, Throwable error) {
        byte[] text = text(error);
        add('O', id, 13 + text.length).putLong(token).put(outcome).putInt(text.length).put(text);
    }

    synchronized void delivery(int id, int topic, String key, byte[] body) throws InterruptedException {
        while (filling.position() > BACKLOG) {
            wait();
        }
        add('D', id, 12 + body.length).putInt(topic).putInt(number(key)).putInt(body.length).put(body);
    }

    private static int number(String key) {
        try {
            return Integer.parseUnsignedInt(key);
        } catch (NumberFormatException e) {
            return NO_KEY;
        }
    }

    private synchronized void message(char type, int id, Throwable error) {
        byte[] text = text(error);
        frame = -1;
        add(type, id, text.length).put(text);
    }

    private static byte[] text(Throwable error) {
        if (error == null) {
            return NO_TEXT;
        }
        String text = error.toString();
        return text.substring(0, Math.min(text.length(), MAX_TEXT)).getBytes(StandardCharsets.UTF_8);
    }

    /** Makes room for a record, in the last frame if that has the same type and id. */
    private ByteBuffer add(char type, int id, int size) {
        if (filling.position() == 0) {
            notifyAll();
        }
        if (filling.remaining() < 9 + size) {
            filling = ByteBuffer.allocate(2 * filling.position() + 9 + size).put(filling.flip());
        }
        if (frame < 0 || filling.get(frame) != type || filling.getInt(frame + 1) != id) {
            frame = filling.position();
            filling.put((byte) type).putInt(id).putInt(0);
        }
        return filling.putInt(frame + 5, filling.getInt(frame + 5) + size);
    }

    private synchronized ByteBuffer swap(ByteBuffer empty) throws InterruptedException {
        while (filling.position() == 0) {
            wait();
        }
        ByteBuffer full = filling;
        filling = empty.clear();
        frame = -1;
        notifyAll();
        return full;
    }

    private void write() {
        try {
            for (ByteBuffer buffer = ByteBuffer.allocate(64 << 10); ; ) {
                buffer = swap(buffer);
                stream.write(buffer.array(), 0, buffer.position());
            }
        } catch (IOException | InterruptedException e) {
            System.err.println("the agent is gone: " + e);
            System.exit(1);
        }
    }
}
