package perfrun.client;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.client.api.Consumer;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.PulsarClientException;
import org.apache.pulsar.client.api.SubscriptionInitialPosition;
import org.apache.pulsar.client.api.SubscriptionType;

/** One consumer of an application. */
final class PulsarSubscriber implements AutoCloseable {
    /** A little over the broker's default wait before it changes the active consumer. */
    private static final long FAILOVER_MILLIS = 1200;

    private final Map<String, Integer> topics = new HashMap<>(); // by the name of a partition
    private final PulsarClient client;
    private final Thread receiver;
    private final int id;
    private final Output output;
    private Consumer<byte[]> consumer;
    private volatile boolean closing;

    PulsarSubscriber(PulsarBroker broker, JsonNode request, int id, Output output) throws Exception {
        this.id = id;
        this.output = output;
        client = broker.connect();
        receiver = new Thread(this::receive, "perfrun-consumer-" + id);
        try {
            choosePartitions(broker, request);
            if (!topics.isEmpty()) {
                subscribe(broker, request);
                receiver.start();
            }
        } catch (Exception e) {
            client.shutdown();
            throw e;
        }
        if (broker.subscription == SubscriptionType.Failover) {
            Thread.sleep(FAILOVER_MILLIS);
        }
    }

    /** An exclusive subscription admits one consumer, so there each takes partitions of its own. */
    private void choosePartitions(PulsarBroker broker, JsonNode request) throws Exception {
        int count = 0;
        for (JsonNode topic : request.path("topics")) {
            for (String partition : client.getPartitionsForTopic(broker.topic(topic), false).get()) {
                boolean own = count++ % request.path("consumers").asInt() == request.path("consumer").asInt();
                if (own || broker.subscription != SubscriptionType.Exclusive) {
                    topics.put(partition, topic.path("number").asInt());
                }
            }
        }
    }

    private void subscribe(PulsarBroker broker, JsonNode request) throws PulsarClientException {
        consumer = client.newConsumer()
                .topics(new ArrayList<>(topics.keySet()))
                .consumerName(request.path("name").asText())
                .subscriptionName(request.path("subscription").asText())
                .subscriptionType(broker.subscription)
                .subscriptionInitialPosition(SubscriptionInitialPosition.Earliest)
                .receiverQueueSize(Math.max(broker.settings.path("prefetch").asInt(1000), 2))
                .enableBatchIndexAcknowledgment(true)
                .subscribe();
    }

    private void receive() {
        try {
            while (!closing) {
                Message<byte[]> message = consumer.receive(50, TimeUnit.MILLISECONDS);
                if (message != null) {
                    output.delivery(id, topics.getOrDefault(message.getTopicName(), -1), message.getKey(), message.getData());
                    consumer.acknowledgeAsync(message); // what is not acknowledged comes again, and is counted
                }
            }
        } catch (PulsarClientException | InterruptedException e) {
            output.fatal(id, e);
        }
    }

    /** The library sends its grouped acknowledgements as it closes. */
    @Override
    public void close() throws PulsarClientException, InterruptedException {
        closing = true;
        receiver.join();
        client.close();
    }
}
