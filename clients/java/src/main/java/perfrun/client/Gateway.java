package perfrun.client;

/** One gateway's connection. */
interface Gateway extends AutoCloseable {
    /** Does not wait for the broker. One outcome follows, under the token. */
    void send(long token, int topic, String key, byte[] body);
}
