description: Scrape a Pulsar broker's own metrics; goes with pulsar and pulsar-cluster
components:
  broker:
    env:
      # The storage and cache figures are those of the broker's last period, by default a minute.
      PULSAR_PREFIX_managedLedgerStatsPeriodSeconds: "1"
    metrics:
      url: http://{{host}}:8080/metrics/
      timeout: 5s
      series:
        messagesIn: {select: pulsar_in_messages_total, description: Messages published}
        messagesOut: {select: pulsar_out_messages_total, description: Messages sent to consumers}
        bytesIn: {select: pulsar_in_bytes_total, description: Bytes published}
        bytesOut: {select: pulsar_out_bytes_total, description: Bytes sent to consumers}
        backlog: {select: pulsar_msg_backlog, description: "Entries that are not acknowledged, over all subscriptions; a batch is one entry"}
        stored: {select: pulsar_storage_size, unit: bytes, description: "The size of the topics, with every copy"}
        storageWriteP50: {select: pulsar_storage_write_latency, type: pulsar-buckets, quantile: 0.5, unit: ms, description: Median time to store an entry}
        storageWriteP99: {select: pulsar_storage_write_latency, type: pulsar-buckets, quantile: 0.99, unit: ms, description: 99th percentile of the time to store an entry}
        cacheHits: {select: pulsar_ml_cache_hits_rate, unit: 1/s, description: Reads that the broker's entry cache served}
        cacheMisses: {select: pulsar_ml_cache_misses_rate, unit: 1/s, better: lower, description: Reads that went to a bookie}
        cacheSize: {select: pulsar_ml_cache_used_size, unit: bytes, description: The size of the entries in the broker's cache}
