description: Adds 20 ms on the way to the first bookie of pulsar-cluster; replaces the scenario's faults
faults:
  - {from: broker, to: bookie-1, delay: 20ms}
