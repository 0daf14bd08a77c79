#!/usr/bin/env bash
# Usage: tests/containers/run.sh [BINARY]
#
# Builds the image and runs the container suite on it. Without BINARY the image compiles its own.
# RUST_IMAGE, POSTGRES_IMAGE, REDIS_IMAGE, NATS_IMAGE and HAPROXY_IMAGE replace the official images,
# and HF_ENDPOINT the hub that the model comes from.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
context=$here/../..
if [ $# -gt 0 ]; then
    context=$(mktemp -d)
    trap 'rm -rf "$context"' EXIT
    strip -o "$context/commonplace" "$1"
fi

export COMMONPLACE_IMAGE=commonplace-under-test
docker build --quiet --file "$here/../../deploy/Dockerfile" --tag "$COMMONPLACE_IMAGE" \
    ${RUST_IMAGE:+--build-arg RUST_IMAGE} ${HF_ENDPOINT:+--build-arg HF_ENDPOINT} "$context"
cargo test --locked --manifest-path "$here/Cargo.toml"
