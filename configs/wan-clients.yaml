description: Puts every client 40 ms from the broker, with some jitter and loss; replaces the scenario's faults
faults:
  - {between: [gateways, broker], delay: 20ms, jitter: 2ms, loss: 0.1%, bandwidth: 100Mbit}
  - {between: [applications, broker], delay: 20ms, jitter: 2ms, loss: 0.1%, bandwidth: 100Mbit}
