description: A stage that reads orders.in and writes orders.out
extends: [nats]
components:
  orders:
    build: {command: [sh, build.sh]}
    command:
      - bin/orders
      - --url={{send.url}}
      - --in={{send.topic}}
      - --out={{receive.topic}}
      - --debug={{bind}}:{{port.6060}}
    dependsOn: [broker]
    ready: {log: reading, tcp: 6060}
    pprof: 6060
    profiling: {}
workload:
  send: {topic: orders.in}
  receive: {topic: orders.out}
  rate: 500
  warmup: 1s
  duration: 5s
  payload: 256B
