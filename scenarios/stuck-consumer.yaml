description: One of five Key_Shared consumers stops for 25 seconds, and stays connected
extends: [pulsar]
workload:
  rate: 2000
  warmup: 5s
  duration: 45s
  devices: 10_000
  gateways: 4
  partitions: 1
  consumers: 5
  pulsar: {subscription: Key_Shared, prefetch: 200} # the broker must hold back the stuck consumer's keys
faults:
  - {at: 5s, pauseConsumers: 0.2, for: 25s}
