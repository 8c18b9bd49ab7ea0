package perfrun.client;

import com.fasterxml.jackson.databind.JsonNode;

/** One client library, with the run's settings. Each method returns once the connection is ready. */
interface Broker {
    static Broker of(JsonNode hello) {
        String driver = hello.path("driver").asText();
        return switch (driver) {
            case "pulsar" -> new PulsarBroker(hello);
            case "kafka" -> new KafkaBroker(hello);
            default -> throw new IllegalArgumentException(
                    "this client speaks to Pulsar and Kafka, and workload.driver is " + driver + ": add --extends pulsar or --extends kafka");
        };
    }

    Gateway gateway(JsonNode request, int id, Output output) throws Exception;

    AutoCloseable subscriber(JsonNode request, int id, Output output) throws Exception;
}
