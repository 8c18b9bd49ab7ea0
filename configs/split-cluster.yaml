description: Cuts the first broker of a cluster off from the others at 5 s, for 10 s; replaces the scenario's faults
workload:
  delivery: at-least-once
faults:
  - {at: 5s, between: [broker-1, broker], partition: true, for: 10s}
