# Runs a command, and judges what pagerank printed under it.
# shellcheck shell=bash disable=SC2154

passed=0 failed=0 skipped=()

top_nodes() { sed -n '/^Top nodes/,/^$/p' "$1"; }

# Writes a graph to edges.txt, and what a job of one makes of it to expected.
make_expected() {
  awk 'BEGIN {
    for (e = x = 1; e <= 20000; ++e) { x = x * 16807 % 2147483647; print e % 1999, int((x % 1000) ^ 2 / 500) }
  }' >edges.txt
  pagerank edges.txt >plain 2>&1
  top_nodes plain >expected
  [[ $(grep -c ' 0\.[0-9]*$' expected) == 10 ]]
}

# Runs a command, and leaves what it printed in output and its exit code in $code.
capture() {
  code=0 started=${EPOCHREALTIME/./}
  timeout --kill-after 5 90 "$@" >raw 2>&1 </dev/null &
  wait $! || code=$? # Unlike a command in the foreground, this lets a trap run at once.
  tr -d '\r' <raw >output
}

# report TITLE PROBLEM, which is empty if there is none.
report() {
  if [[ -z $2 ]]; then
    passed=$((passed + 1))
    printf 'ok %6d ms  %s\n' $(((${EPOCHREALTIME/./} - started) / 1000)) "$1"
  else
    failed=$((failed + 1))
    printf 'FAILED: %s: %s\n' "$1" "$2"
    sed 's/^/  | /' output
  fi
}

# forms 'R ranks on N nodes' TITLE COMMAND: the command runs one job of that shape.
forms() {
  local shape=$1 problem=
  capture "${@:3}"
  if ((code != 0)); then
    problem="exit code $code"
  elif ! grep -qw "$shape" output ||
    [[ $(sed -n 's/^In \([0-9]*\) parts*:$/\1/p' output) != "${shape%% *}" ]]; then
    problem="not one job of $shape"
  elif ! top_nodes output | cmp -s - expected; then
    problem="the top nodes are not those of a plain run"
  fi
  report "$2" "$problem"
}

# refuses TEXT TITLE COMMAND: the command fails with that text, and runs no job.
refuses() {
  local problem=
  capture "${@:3}"
  if ((code == 0)) || grep -q '^Top nodes' output || ! grep -qF -- "$1" output; then
    problem="not refused with '$1'"
  fi
  report "$2" "$problem"
}

skip() {
  skipped+=("SKIPPED: $1")
  echo "SKIPPED: $1"
}

# starts NAME COMMAND: whether a launcher can run a command that has nothing of rondo in it.
starts() {
  capture "${@:2}"
  ((code != 0)) || return 0
  skip "$1 does not start on this machine (exit code $code)"
  sed 's/^/  | /' output
  return 1
}

summarize() {
  echo "launchers: $passed passed, $failed failed, ${#skipped[@]} skipped"
  ((${#skipped[@]} == 0)) || printf '%s\n' "${skipped[@]}"
  ((failed == 0))
}
