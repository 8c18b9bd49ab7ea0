description: Twenty applications read every message, and a slow one must not hold up the others
extends: [nats]
workload:
  rate: 500
  arrivals: poisson
  warmup: 2s
  duration: 20s
  payload: 256B
  devices: 10_000
  gateways: 4
  applications: 20
  consumers: 2
  processing: [{median: 2ms, p99: 20ms}, 0s] # the first application, and all the others
thresholds:
  - application.1.latency.p50 < 50ms
