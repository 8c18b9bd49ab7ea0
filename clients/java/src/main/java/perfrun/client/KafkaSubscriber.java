package perfrun.client;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.StringDeserializer;

/** One member of an application's group. It commits what it has handed over, each second and before a partition moves. */
final class KafkaSubscriber implements AutoCloseable, ConsumerRebalanceListener {
    private static final Duration POLL = Duration.ofMillis(50);
    private static final byte[] NO_BODY = {};

    private final Map<String, Integer> topics = new HashMap<>();
    private final KafkaConsumer<String, byte[]> consumer;
    private final KafkaGroup group;
    private final Thread receiver;
    private final int id;
    private final Output output;
    private volatile boolean closing;

    KafkaSubscriber(KafkaBroker broker, KafkaGroup group, JsonNode request, int id, Output output) throws Exception {
        this.group = group;
        this.id = id;
        this.output = output;
        request.path("topics").forEach(topic -> topics.put(topic.path("name").asText(), topic.path("number").asInt()));
        consumer = new KafkaConsumer<>(config(broker, request), new StringDeserializer(), new ByteArrayDeserializer());
        receiver = new Thread(this::receive, "perfrun-consumer-" + id);
        try {
            int partitions = topics.keySet().stream().mapToInt(topic -> consumer.partitionsFor(topic).size()).sum();
            group.hold(this, 0);
            consumer.subscribe(topics.keySet(), this);
            receiver.start();
            group.settle(this, partitions);
        } catch (Exception e) {
            close();
            throw e;
        }
    }

    private static Map<String, Object> config(KafkaBroker broker, JsonNode request) {
        Map<String, Object> config = broker.config(request);
        config.put("group.id", request.path("subscription").asText());
        config.put("auto.offset.reset", "earliest");
        config.put("auto.commit.interval.ms", 1000);
        config.put("heartbeat.interval.ms", 500); // by which members hear of a rebalance
        // The default shares out each topic by itself, which leaves consumers idle.
        config.put("partition.assignment.strategy", CooperativeStickyAssignor.class.getName());
        if (broker.settings.has("fetchSize")) {
            int size = (int) Math.min(broker.settings.get("fetchSize").asLong(), Integer.MAX_VALUE);
            config.put("fetch.max.bytes", size);
            config.put("max.partition.fetch.bytes", size);
        }
        return config;
    }

    private void receive() {
        try {
            while (!closing) {
                for (ConsumerRecord<String, byte[]> record : consumer.poll(POLL)) {
                    output.delivery(id, topics.get(record.topic()), record.key(), record.value() == null ? NO_BODY : record.value());
                }
            }
        } catch (KafkaException | InterruptedException e) {
            output.fatal(id, e);
            group.leave(this);
        }
    }

    /** Every rebalance ends in this call, even one that brings nothing. */
    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> added) {
        group.hold(this, consumer.assignment().size());
    }

    /** The library commits as a rebalance begins, but goes on handing over records until it ends. */
    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> removed) {
        try {
            consumer.commitSync(KafkaBroker.CLOSING);
        } catch (KafkaException e) {
            System.err.println("consumer " + id + " cannot commit, so messages may come again: " + e);
        }
        onPartitionsLost(removed);
    }

    @Override
    public void onPartitionsLost(Collection<TopicPartition> removed) {
        group.hold(this, consumer.assignment().size() - removed.size());
    }

    @Override
    public void close() throws InterruptedException {
        closing = true;
        receiver.join();
        try {
            consumer.close(CloseOptions.timeout(KafkaBroker.CLOSING));
        } finally {
            group.leave(this);
        }
    }
}
