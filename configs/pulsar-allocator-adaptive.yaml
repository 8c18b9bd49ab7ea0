description: Runs a Pulsar 5 broker on Netty's adaptive allocator, which is its default
components:
  broker:
    env:
      # Pulsar's general allocator, that of its entry cache, and Netty's own.
      PULSAR_EXTRA_OPTS: -Dpulsar.allocator.default.type=adaptive -Dpulsar.allocator.ml-cache.type=adaptive -Dio.netty.allocator.type=adaptive
