# shellcheck shell=bash disable=SC2154
# Pulsar's own load tool, which scripts/bench-load runs beside perfrun.

pulsar-perf_up() {
	need images
	fetch_jars pulsar-perf
}

pulsar-perf_env() { emit_found PERFRUN_TEST_PULSAR_PERF "$state/jars/pulsar-perf"; }
