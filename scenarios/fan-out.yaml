description: Twenty applications read every message, and a slow one must not hold up the others
extends: [nats]
workload:
  rate: 200
  arrivals: poisson
  warmup: 2s
  duration: 20s
  payload: 256B
  devices: 10_000
  gateways: 4
  applications: 20
  consumers: 2
  processing: [{median: 5ms, p99: 40ms}, 0s] # the first application, and all the others
thresholds:
  - application.1.latency.p99 < 1s
