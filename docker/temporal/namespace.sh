#!/bin/sh
# Makes the namespace and Butler's search attributes, once, so that servers which start together don't race to.
set -eu

# Temporal opens its port before it serves, and takes some seconds to notice each change.
retry() {
  for _ in $(seq 60); do
    "$@" && return
    sleep 2
  done
  return 1
}

namespace() {
  temporal operator namespace describe --namespace default >/dev/null 2>&1 ||
    temporal operator namespace create --namespace default --retention 72h
}

retry namespace
for name in ButlerUser ButlerSession ButlerTask ButlerAssistant; do
  retry temporal operator search-attribute create --name "$name" --type Keyword
  retry temporal workflow count --query "$name = 'none'"
done
