description: One of three bookies is 20 ms further from the broker than the others
extends: [pulsar-cluster, slow-storage-node]
workload:
  rate: 1000
  warmup: 20s
  duration: 30s
  payload: 128B
  devices: 1000
  topics: 12 # each is written to two of the three bookies, so some use the first
  gateways: 4
  applications: 2
  consumers: 1
