description: Scrape the own metrics of Pulsar's broker and bookies; goes with pulsar-cluster
extends: [metrics-pulsar]
components:
  bookie:
    env:
      # A bookie's quantiles are those of its last period, by default a minute.
      PULSAR_PREFIX_prometheusStatsLatencyRolloverSeconds: "1"
    metrics:
      url: http://{{host}}:8000/metrics
      series:
        entriesIn: {select: 'bookkeeper_server_ADD_ENTRY_count{success="true"}', description: "Entries stored, with every copy"}
        bytesIn: {select: bookie_WRITE_BYTES, unit: bytes, description: "Bytes stored, with every copy"}
        bytesOut: {select: bookie_READ_BYTES, unit: bytes, description: Bytes read}
        addP99: {select: 'bookkeeper_server_ADD_ENTRY{success="true"}', quantile: 0.99, unit: ms, description: 99th percentile of the time to store an entry}
        journalP99: {select: 'bookie_journal_JOURNAL_ADD_ENTRY{success="true"}', quantile: 0.99, unit: ms, description: 99th percentile of the time until an entry is in the journal}
        journalSyncP99: {select: 'bookie_journal_JOURNAL_SYNC{success="true"}', quantile: 0.99, unit: ms, description: 99th percentile of the time to sync the journal}
        journalSyncs: {select: 'bookie_journal_JOURNAL_SYNC_count{success="true"}', better: lower, description: Syncs of the journal}
        journalQueue: {select: bookie_journal_JOURNAL_QUEUE_SIZE, type: gauge, description: Entries that wait for the journal}
        writeCache: {select: bookie_write_cache_size, unit: bytes, description: The size of the entries that wait to be flushed}
        readCache: {select: bookie_read_cache_size, unit: bytes, description: The size of the entries in the read cache}
        writeCacheHits: {select: bookie_write_cache_hits, description: Reads that the write cache served}
        readCacheHits: {select: bookie_read_cache_hits, description: Reads that the read cache served}
        readCacheMisses: {select: bookie_read_cache_misses, better: lower, description: Reads that went to the ledger's files}
