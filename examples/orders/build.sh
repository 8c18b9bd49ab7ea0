#!/bin/sh
# perfrun runs this in a checkout of each commit. On Docker, it names the image that it wants in PERFRUN_IMAGE.
set -e
export CGO_ENABLED=0
if [ -n "$PERFRUN_IMAGE" ]; then
	GOOS=linux go build -o bin/orders .
	docker build --tag "$PERFRUN_IMAGE" .
else
	go build -o bin/orders .
fi
