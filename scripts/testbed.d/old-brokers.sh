# shellcheck shell=bash disable=SC2154
# Older brokers, which the drivers' tests use in place of the current ones once this part's variables are set.

old_nats=v2.10.29

old-brokers_up() {
	need images
	docker_choose
	[[ ${DOCKER_HOST:-} != "$own_docker" ]] || export DOCKER_BUILDKIT=0
	GOBIN=$state/nats-$old_nats logged old-nats go install "github.com/nats-io/nats-server/v2@$old_nats"
	fetch_jars kafka3
	build_stale kafka3
}

old-brokers_env() {
	emit PERFRUN_TEST_NATS_SERVER "$state/nats-$old_nats/nats-server"
	emit PERFRUN_TEST_KAFKA_IMAGE perfrun-test/kafka3
	emit PERFRUN_TEST_PULSAR_SETTINGS acknowledgmentAtBatchIndexLevelEnabled=false
}
