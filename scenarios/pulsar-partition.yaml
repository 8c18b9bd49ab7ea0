description: One of three bookies is cut off from the broker and ZooKeeper under load; nothing acknowledged may be lost
extends: [pulsar-cluster]
workload:
  rate: 1000
  warmup: 10s
  duration: 75s
  sendTimeout: 90s # outlasts the partition, so that few sends end unknown
  drainTimeout: 90s
  payload: 128B
  devices: 1000
  topics: 12 # each is written to two of the three bookies, so some use the first
  gateways: 4
  applications: 2
  consumers: 1
  delivery: at-least-once
faults:
  # Longer than the 30 s for which the broker waits for a bookie's answer.
  - {at: 5s, between: [bookie-1, broker], partition: true, for: 45s}
  - {at: 5s, between: [bookie-1, zookeeper], partition: true, for: 45s}
