description: A steady load on Kafka, once its compiler has done most of its work
extends: [kafka]
workload: {rate: 2000, warmup: 60s, duration: 30s}
