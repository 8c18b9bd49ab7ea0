package perfrun.client;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.client.api.AuthenticationFactory;
import org.apache.pulsar.client.api.ClientBuilder;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.PulsarClientSharedResources;
import org.apache.pulsar.client.api.SizeUnit;
import org.apache.pulsar.client.api.SubscriptionType;

/** The run's settings, and how Pulsar's library connects with them. */
final class PulsarBroker implements Broker {
    final JsonNode settings;
    final SubscriptionType subscription;
    final int sendTimeoutMillis;
    private final JsonNode hello;
    private final PulsarClientSharedResources threads;

    PulsarBroker(JsonNode hello) {
        this.hello = hello;
        settings = hello.path("settings");
        subscription = SubscriptionType.valueOf(settings.path("subscription").asText());
        sendTimeoutMillis = (int) (hello.path("sendTimeout").asDouble() * 1000);
        threads = PulsarClientSharedResources.builder().build();
    }

    @Override
    public Gateway gateway(JsonNode request, int id, Output output) throws IOException {
        return new PulsarGateway(this, request, id, output);
    }

    @Override
    public AutoCloseable subscriber(JsonNode request, int id, Output output) throws Exception {
        return new PulsarSubscriber(this, request, id, output);
    }

    String topic(JsonNode topic) {
        return "persistent://" + settings.path("namespace").asText() + "/" + topic.path("name").asText();
    }

    /** Each gateway and consumer has connections of its own, on threads that all share. */
    PulsarClient connect() throws IOException {
        JsonNode tls = hello.path("tls");
        JsonNode auth = hello.path("auth");
        ClientBuilder builder = PulsarClient.builder()
                .serviceUrl(url(!tls.isMissingNode()))
                .sharedResources(threads)
                .memoryLimit(0, SizeUnit.BYTES) // the agent bounds what is in flight
                .maxBackoffInterval(500, TimeUnit.MILLISECONDS) // or this would be the time to recover
                .allowTlsInsecureConnection(tls.path("insecure").asBoolean())
                .enableTlsHostnameVerification(!tls.path("insecure").asBoolean());
        if (tls.has("ca")) {
            builder.tlsTrustCertsFilePath(file(tls.get("ca")));
        }
        if (auth.has("token")) {
            builder.authentication(AuthenticationFactory.token(auth.get("token").asText()));
        } else if (auth.has("user")) {
            builder.authentication("org.apache.pulsar.client.impl.auth.AuthenticationBasic",
                    auth.get("user").asText() + ":" + auth.path("password").asText());
        } else if (tls.has("cert")) {
            builder.authentication(AuthenticationFactory.TLS(file(tls.get("cert")), file(tls.get("key"))));
        }
        return builder.build();
    }

    /** The library wants the scheme once, before the first address. */
    private String url(boolean tls) {
        String url = hello.path("url").asText();
        String scheme = tls || url.startsWith("pulsar+ssl:") ? "pulsar+ssl://" : "pulsar://";
        return scheme + url.replaceAll("pulsar(\\+ssl)?://|\\s", "");
    }

    /** The library reads PEM only from files. A temporary one is readable by its owner alone. */
    private static String file(JsonNode pem) throws IOException {
        Path path = Files.createTempFile("perfrun-", ".pem");
        path.toFile().deleteOnExit();
        return Files.writeString(path, pem.asText()).toString();
    }
}
