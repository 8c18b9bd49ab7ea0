description: Three bursts that each leave 400 messages waiting, for consumers that take 400 a second
extends: [nats]
workload:
  shape:
    - {rate: 100, for: 20s, burst: {rate: 800, for: 1s, every: 5s}}
  warmup: 2s
  processing: 2.5ms # one consumer can take 400 a second, so the last message of a burst waits a second
  devices: 1000
  gateways: 2
