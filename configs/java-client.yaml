description: Gateways and applications on Pulsar's or Kafka's Java client; build clients/java first
components:
  gateways: &java
    # mvn -f clients/java compile && docker build -t localhost/perfrun/java-client clients/java
    image: localhost/perfrun/java-client
    # Frames go to descriptor 3, so that whatever the JVM or a profiler prints lands in the log.
    client: [sh, -c, "exec java -XX:MaxRAMPercentage=40 -XX:+ExitOnOutOfMemoryError perfrun.client.Main /dev/fd/3 3>&1 1>&2"]
  applications: *java
