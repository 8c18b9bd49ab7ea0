package perfrun.client;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** One gateway: a producer for all of its topics. */
final class KafkaGateway implements Gateway {
    /** More than the library reckons that a batch adds to a lone body. */
    private static final int FRAMING = 128;

    /** The library's own defaults. */
    private static final int DEFAULT_BATCH = 16 << 10, DEFAULT_REQUEST = 1 << 20;

    private final Map<Integer, String> topics = new HashMap<>();
    private final KafkaProducer<String, byte[]> producer;
    private final int id;
    private final Output output;

    KafkaGateway(KafkaBroker broker, JsonNode request, int id, Output output) {
        this.id = id;
        this.output = output;
        request.path("topics").forEach(topic -> topics.put(topic.path("number").asInt(), topic.path("name").asText()));
        producer = new KafkaProducer<>(config(broker, request), new StringSerializer(), new ByteArraySerializer());
        try {
            Instant deadline = Instant.now().plus(KafkaBroker.READY);
            topics.values().forEach(topic -> findLeaders(topic, deadline));
        } catch (KafkaException e) {
            close();
            throw e;
        }
    }

    private static Map<String, Object> config(KafkaBroker broker, JsonNode request) {
        JsonNode settings = broker.settings;
        int timeout = (int) Math.max(broker.hello.path("sendTimeout").asDouble() * 1000, 1);
        int linger = (int) Math.min(Math.round(settings.path("linger").asDouble() * 1000), timeout / 2);
        Map<String, Object> config = broker.config(request);
        config.put("acks", settings.path("acks").asText());
        config.put("enable.idempotence", settings.path("idempotence").asBoolean());
        config.put("compression.type", settings.path("compression").asText());
        config.put("linger.ms", linger);
        config.put("delivery.timeout.ms", timeout);
        config.put("request.timeout.ms", Math.min(timeout - linger, 30_000));
        // A send must never block the reading of frames, so it waits neither for memory, which the agent bounds, nor for a forgotten topic.
        config.put("buffer.memory", Long.MAX_VALUE / 2);
        config.put("metadata.max.idle.ms", Long.MAX_VALUE / 2);
        config.put("max.block.ms", 1000);
        if (!settings.path("idempotence").asBoolean()) {
            config.put("retries", 0); // a second try could be stored twice, or behind a newer batch
        }
        // The library holds both a lone message and the sum of a request's batches against max.request.size.
        int batchSize = settings.path("batchSize").asInt(DEFAULT_BATCH);
        int largest = broker.hello.path("maxMessage").asInt(Math.max(batchSize, DEFAULT_REQUEST) - FRAMING) + FRAMING;
        largest = Math.min(largest, broker.hello.path("maxBatches").asInt(largest));
        config.put("max.request.size", largest);
        config.put("batch.size", Math.min(batchSize, largest));
        return config;
    }

    private void findLeaders(String topic, Instant deadline) {
        while (true) {
            try {
                producer.partitionsFor(topic);
                return;
            } catch (TimeoutException e) {
                if (Instant.now().isAfter(deadline)) {
                    throw e;
                }
            }
        }
    }

    @Override
    public void send(long token, int topic, String key, byte[] body) {
        try {
            producer.send(new ProducerRecord<>(topics.get(topic), key, body), (stored, error) -> output.outcome(id, token, outcome(error), error));
        } catch (KafkaException e) {
            output.fatal(id, e); // the library throws only once the producer is of no more use
        }
    }

    /** The library may have tried a batch before, so no other error proves that it is not stored. */
    private static byte outcome(Exception error) {
        if (error == null) {
            return Output.ACKNOWLEDGED;
        }
        return error instanceof RecordTooLargeException ? Output.TOO_LARGE : Output.UNKNOWN;
    }

    @Override
    public void close() {
        producer.close(KafkaBroker.CLOSING);
    }
}
