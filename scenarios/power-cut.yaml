description: The broker loses power under load and starts again; nothing acknowledged may be gone from its disk
extends: [nats-durable]
workload:
  rate: 200
  warmup: 2s
  duration: 45s
  sendTimeout: 90s # outlasts the restart, so that few sends end unknown
  drainTimeout: 30s
  payload: 128B
  devices: 100
  topics: 1
  gateways: 2
  applications: 1
  consumers: 1
  delivery: at-least-once
faults:
  - {at: 12s, powerCut: broker, restartAfter: 2s}
