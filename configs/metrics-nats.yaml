description: Scrape the built-in NATS server's own metrics; goes with nats and nats-cluster
components:
  broker:
    metrics:
      url: http://{{host}}:6060/metrics
      series:
        messagesIn: {select: nats_in_messages_total, description: "Messages from clients, with their acknowledgements and requests"}
        messagesOut: {select: nats_out_messages_total, description: "Messages to clients, with the acknowledgements of sends"}
        backlog: {select: nats_consumer_pending_messages, description: Messages that consumers have not been sent}
        unacknowledged: {select: nats_consumer_unacknowledged_messages, description: Messages that consumers have been sent and have not acknowledged}
        bytesIn: {select: nats_in_bytes_total, description: Bytes of the messages from clients}
        bytesOut: {select: nats_out_bytes_total, description: Bytes of the messages to clients}
        redelivered: {select: nats_consumer_redelivered_messages, description: Unacknowledged messages that were sent again}
        stored: {select: nats_jetstream_stored_bytes, description: "The size of the streams, with every copy"}
        slowConsumers: {select: nats_slow_consumers_total, better: lower, description: Connections that fell behind}
        stalls: {select: nats_stalled_clients_total, better: lower, description: Times that a sender was held up by a slow receiver}
