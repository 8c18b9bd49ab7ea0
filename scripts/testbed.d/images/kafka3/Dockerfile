# The Kafka stand-in with the jars of 3.9, which logs through Log4j 1.
FROM perfrun-test/kafka
RUN rm -r /opt/kafka/libs
COPY --chown=1000:1000 root/opt/kafka /opt/kafka
ENV KAFKA_LOG4J_OPTS=-Dlog4j.configuration=file:/opt/kafka/config/console.properties
