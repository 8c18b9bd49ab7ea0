description: A Pulsar broker runs out of direct memory, restarts and redelivers; the run fails, and its report says why
extends: [pulsar]
components:
  broker:
    restart: on-failure
    env:
      PULSAR_MEM: -Xms512m -Xmx512m -XX:MaxDirectMemorySize=384m
      # The mistake: the cache of recent messages may grow beyond the direct memory that holds it.
      PULSAR_PREFIX_managedLedgerCacheSizeMB: "1024"
      PULSAR_PREFIX_managedLedgerCacheEvictionTimeThresholdMillis: "600000"
      # Saves the subscription's position every 20 s in place of every second, so that there is always some to redeliver.
      PULSAR_PREFIX_managedLedgerDefaultMarkDeleteRateLimit: "0.05"
workload:
  rate: 50
  warmup: 5s
  duration: 70s # long enough to fill the cache once, but not twice
  payload: 64KiB
  devices: 100
  delivery: at-least-once
  sendTimeout: 90s # outlasts the restart, so that few sends end unknown
