description: A few devices send most messages, so one slow consumer queues while the others have time to spare
extends: [nats]
workload:
  rate: 1000
  arrivals: poisson
  warmup: 2s
  duration: 20s
  devices: 10_000
  keys: {zipf: 1.1}
  gateways: 4
  consumers: 8
  processing: {mean: 3ms} # even keys would keep each consumer busy for 38% of the time
