description: One of three NATS servers is cut off from the other two under load; nothing acknowledged may be lost
extends: [nats-cluster, split-cluster]
workload:
  rate: 1000
  warmup: 3s
  duration: 45s
  drainTimeout: 60s
  payload: 128B
  devices: 1000
  topics: 12 # so that the server that is cut off leads some
  gateways: 6
  applications: 2
  consumers: 1
