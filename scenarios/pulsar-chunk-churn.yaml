description: Messages of 2 MiB through a profiled Pulsar broker, for which Netty keeps taking and freeing chunks
extends: [pulsar, profile-broker]
workload:
  rate: 5
  warmup: 5s
  duration: 20s
  payload: 2MiB
  devices: 100
  topics: 2
  gateways: 4
  applications: 2
  consumers: 2
