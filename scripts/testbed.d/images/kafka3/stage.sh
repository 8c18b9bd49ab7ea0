# shellcheck shell=bash disable=SC2154
cp -r "$state/jars/kafka3" "$root/opt/kafka/libs"
