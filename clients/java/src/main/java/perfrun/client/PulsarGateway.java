package perfrun.client;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.client.api.BatcherBuilder;
import org.apache.pulsar.client.api.CompressionType;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.ProducerBuilder;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.PulsarClientException;
import org.apache.pulsar.client.api.SubscriptionType;

/** One gateway: a producer for each of its topics. */
final class PulsarGateway implements Gateway {
    private final Map<Integer, Producer<byte[]>> producers = new HashMap<>();
    private final PulsarClient client;
    private final int id;
    private final Output output;

    PulsarGateway(PulsarBroker broker, JsonNode request, int id, Output output) throws IOException {
        this.id = id;
        this.output = output;
        client = broker.connect();
        try {
            for (JsonNode topic : request.path("topics")) {
                producers.put(topic.path("number").asInt(), builder(broker).topic(broker.topic(topic)).create());
            }
        } catch (PulsarClientException e) {
            client.shutdown();
            throw e;
        }
    }

    private ProducerBuilder<byte[]> builder(PulsarBroker broker) {
        JsonNode settings = broker.settings;
        return client.newProducer()
                .sendTimeout(broker.sendTimeoutMillis, TimeUnit.MILLISECONDS)
                .maxPendingMessages(Integer.MAX_VALUE) // a send must never block the reading of frames
                .enableBatching(settings.path("batching").asBoolean())
                .batcherBuilder(broker.subscription == SubscriptionType.Key_Shared ? BatcherBuilder.KEY_BASED : BatcherBuilder.DEFAULT)
                .batchingMaxPublishDelay(Math.max(Math.round(settings.path("batchDelay").asDouble() * 1e6), 1000), TimeUnit.MICROSECONDS)
                .batchingMaxMessages(settings.path("batchMessages").asInt())
                .batchingMaxBytes(settings.path("batchSize").asInt())
                .compressionType(CompressionType.valueOf(settings.path("compression").asText().toUpperCase(Locale.ROOT)));
    }

    @Override
    public void send(long token, int topic, String key, byte[] body) {
        producers.get(topic).newMessage().key(key).value(body).sendAsync()
                .whenComplete((stored, error) -> output.outcome(id, token, outcome(error), error));
    }

    /** Only what the library refuses before writing is known not to be stored. */
    private static byte outcome(Throwable error) {
        if (error == null) {
            return Output.ACKNOWLEDGED;
        }
        Throwable cause = PulsarClientException.unwrap(error);
        if (cause instanceof PulsarClientException.InvalidMessageException) {
            return Output.TOO_LARGE;
        }
        return cause instanceof PulsarClientException.ProducerQueueIsFullError ? Output.FAILED : Output.UNKNOWN;
    }

    @Override
    public void close() throws PulsarClientException {
        client.close();
    }
}
