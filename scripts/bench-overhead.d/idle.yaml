description: Two JVMs that do nothing, one of them with the memory sampler
extends: [nats]
components:
  sampled: &idle
    image: perfrun-test/jdk25
    command: [java, /Idle.java]
    files:
      /Idle.java: {content: 'void main() throws Exception { IO.println("idle"); Thread.sleep(600_000); }'}
    ready: {log: idle}
  bare:
    <<: *idle
    memory: {kernelOnly: true}
workload: {rate: 10, warmup: 10s, duration: 30s}
