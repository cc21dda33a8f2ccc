#!/usr/bin/env bash
# run_job.sh RONDO JOB [TRANSPORTS]: the main job, through that rondo command and that build of
# job.cpp, on shm, tcp and any other transports named.
set -euo pipefail
rondo=$1 job=$2
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

# expect TEXT COMMAND: the command succeeds, and prints that text.
expect() {
  local output
  output=$(timeout 120 "${@:2}")
  [[ $output != *"$1"* ]] || return 0
  printf '%s printed no "%s", but:\n%s\n' "${*:2}" "$1" "$output" >&2
  return 1
}

# Node n leads to the next two, so each of 0 to 999 is the end of two edges.
for node in {0..999}; do
  printf '%s %s\n' "$node" $(((node + 1) % 1000)) "$node" $(((node + 2) % 1000))
done >edges.txt
for transport in shm tcp "${@:3}"; do
  expect "3 ranks hold 2000 edges, whose ends add up to 999000" \
    "$rondo" run -n 3 --transport "$transport" "$job" edges.txt
done

timeout 120 "$rondo" partition edges.txt -n 2 -o parts >/dev/null
timeout 120 "$rondo" inspect parts --verify >/dev/null
for part in 0 1; do expect "'shape': (2, 1000)" grep -ao "'shape'.*)" "parts/part-$part/edge_index.npy"; done
"$rondo" split --help >/dev/null
