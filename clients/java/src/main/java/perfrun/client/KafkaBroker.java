package perfrun.client;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The run's settings, and how Kafka's library connects with them. */
final class KafkaBroker implements Broker {
    /** How long a connection may take to be ready; less than the agent waits for a reply. */
    static final Duration READY = Duration.ofSeconds(90);
    static final Duration CLOSING = Duration.ofSeconds(5);

    final JsonNode hello;
    final JsonNode settings;
    private final Map<String, Object> shared = new HashMap<>();
    private final Map<String, KafkaGroup> groups = new ConcurrentHashMap<>();

    KafkaBroker(JsonNode hello) {
        this.hello = hello;
        settings = hello.path("settings");
        String url = hello.path("url").asText();
        boolean secure = hello.has("tls") || url.matches("\\s*(kafka\\+ssl|ssl|tls)://.*");
        shared.put("bootstrap.servers", addresses(url, secure ? 9093 : 9092));
        shared.put("security.protocol", (hello.has("auth") ? "SASL_" : "") + (secure ? "SSL" : "PLAINTEXT"));
        // Or the back-off would be the time to recover.
        shared.put("reconnect.backoff.max.ms", 250);
        shared.put("retry.backoff.max.ms", 250);
        trust(hello.path("tls"));
        if (hello.has("auth")) {
            logIn(hello.get("auth"));
        }
    }

    @Override
    public Gateway gateway(JsonNode request, int id, Output output) {
        return new KafkaGateway(this, request, id, output);
    }

    @Override
    public AutoCloseable subscriber(JsonNode request, int id, Output output) throws Exception {
        KafkaGroup group = groups.computeIfAbsent(request.path("subscription").asText(), name -> new KafkaGroup());
        return new KafkaSubscriber(this, group, request, id, output);
    }

    /** What a producer or consumer starts from. */
    Map<String, Object> config(JsonNode request) {
        Map<String, Object> config = new HashMap<>(shared);
        config.put("client.id", request.path("name").asText());
        return config;
    }

    private static List<String> addresses(String url, int port) {
        List<String> addresses = new ArrayList<>();
        for (String address : url.replaceAll("[a-z+]+://|[\\s/]", "").split(",")) {
            addresses.add(address.matches(".*:\\d+") ? address : address + ":" + port);
        }
        return addresses;
    }

    private void trust(JsonNode tls) {
        if (tls.path("insecure").asBoolean()) {
            throw new IllegalArgumentException("Kafka's Java library always checks the broker's certificate: give workload.tls.ca in place of insecure");
        }
        if (tls.has("ca")) {
            shared.put("ssl.truststore.type", "PEM");
            shared.put("ssl.truststore.certificates", tls.get("ca").asText());
        }
        if (tls.has("cert")) {
            shared.put("ssl.keystore.type", "PEM");
            shared.put("ssl.keystore.certificate.chain", tls.get("cert").asText());
            shared.put("ssl.keystore.key", tls.path("key").asText());
        }
    }

    private void logIn(JsonNode auth) {
        if (auth.has("token")) {
            throw new IllegalArgumentException("this client cannot give Kafka a token: use workload.auth.user and password, or the built-in driver");
        }
        String mechanism = auth.path("mechanism").asText("plain").toUpperCase(Locale.ROOT);
        String module = mechanism.equals("PLAIN") ? "plain.PlainLoginModule" : "scram.ScramLoginModule";
        shared.put("sasl.mechanism", mechanism);
        shared.put("sasl.jaas.config", "org.apache.kafka.common.security." + module
                + " required username=" + quote(auth.path("user")) + " password=" + quote(auth.path("password")) + ";");
    }

    private static String quote(JsonNode text) {
        return '"' + text.asText().replace("\\", "\\\\").replace("\"", "\\\"") + '"';
    }
}
