description: Scrape Kafka's own metrics, through Prometheus's JMX exporter; goes with kafka
components:
  broker:
    metrics:
      url: http://{{host}}:9404/metrics
      jmx:
        - kafka.server:type=BrokerTopicMetrics,name=MessagesInPerSec
        - kafka.server:type=BrokerTopicMetrics,name=BytesInPerSec
        - kafka.server:type=BrokerTopicMetrics,name=BytesOutPerSec
        - kafka.server:type=ReplicaManager,name=UnderReplicatedPartitions
        - kafka.network:type=RequestMetrics,name=RequestsPerSec,request=Produce,*
        - kafka.network:type=RequestMetrics,name=RequestsPerSec,request=Fetch,*
        - kafka.network:type=RequestMetrics,name=*TimeMs,request=Produce
        - kafka.network:type=RequestChannel,name=RequestQueueSize
        - kafka.network:type=SocketServer,name=NetworkProcessorAvgIdlePercent
        - kafka.log:type=Log,name=Size,*
      series:
        messagesIn: {select: 'kafka_server_BrokerTopicMetrics_Count{name="MessagesInPerSec",topic=""}', type: counter, description: "Messages written, with the consumers' commits"}
        bytesIn: {select: 'kafka_server_BrokerTopicMetrics_Count{name="BytesInPerSec",topic=""}', type: counter, unit: bytes, description: Bytes written}
        bytesOut: {select: 'kafka_server_BrokerTopicMetrics_Count{name="BytesOutPerSec",topic=""}', type: counter, unit: bytes, description: Bytes sent to consumers}
        produces: {select: 'kafka_network_RequestMetrics_Count{name="RequestsPerSec",request="Produce"}', type: counter, better: lower, description: Produce requests}
        fetches: {select: 'kafka_network_RequestMetrics_Count{name="RequestsPerSec",request="Fetch"}', type: counter, better: lower, description: Fetch requests}
        produceP99: {select: 'kafka_network_RequestMetrics_99thPercentile{name="TotalTimeMs",request="Produce"}', unit: ms, combine: max, description: "99th percentile of the time to answer a produce request, over about five minutes"}
        logWriteP99: {select: 'kafka_network_RequestMetrics_99thPercentile{name="LocalTimeMs",request="Produce"}', unit: ms, combine: max, description: "99th percentile of the leader's time to write a produce request, over about five minutes"}
        requestQueue: {select: 'kafka_network_RequestChannel_Value{name="RequestQueueSize"}', description: Requests that wait for a handler}
        networkIdle: {select: 'kafka_network_SocketServer_Value{name="NetworkProcessorAvgIdlePercent"}', unit: ratio, combine: min, better: higher, description: The share of time in which the network threads are idle}
        stored: {select: 'kafka_log_Log_Value{name="Size"}', unit: bytes, description: "The size of the logs, with every copy"}
        underReplicated: {select: 'kafka_server_ReplicaManager_Value{name="UnderReplicatedPartitions"}', description: Partitions with a copy that is behind}
