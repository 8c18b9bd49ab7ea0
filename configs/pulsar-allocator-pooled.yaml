description: Runs a Pulsar 5 broker on Netty's pooled allocator, as Pulsar 4 did
components:
  broker:
    env:
      # Pulsar's general allocator, that of its entry cache, and Netty's own.
      PULSAR_EXTRA_OPTS: -Dpulsar.allocator.default.type=pooled -Dpulsar.allocator.ml-cache.type=pooled -Dio.netty.allocator.type=pooled
