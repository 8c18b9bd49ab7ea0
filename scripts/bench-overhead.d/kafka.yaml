description: A steady load on Kafka, once its compiler has done most of its work
extends: [kafka]
workload: {rate: 500, warmup: 60s, duration: 30s}
