description: The broker's disk is full for 5 s, and the broker is then restarted; nothing acknowledged may be lost
extends: [nats]
workload:
  rate: 200
  warmup: 2s
  duration: 45s
  sendTimeout: 10s
  drainTimeout: 30s
  payload: 128B
  devices: 100
  topics: 1
  gateways: 2
  applications: 1
  consumers: 1
  delivery: at-least-once
faults:
  - {at: 5s, fillDisk: broker, for: 5s}
  - {at: 15s, stop: broker, restartAfter: 0s} # JetStream stores nothing more until it is restarted
