#!/usr/bin/env bash
# Uses each feature of an installed wheel, on a machine that must have none of their libraries.
set -euo pipefail

if command -v c++ || ldconfig -p | grep -E 'lib(fabric|hwloc|pmix|onnx|fmt|hwy)'; then
  echo "this machine is not bare" >&2
  exit 1
fi
cd "$(mktemp -d)"
expect() { # expect TEXT COMMAND
  local output
  output=$("${@:2}" 2>&1) || true
  [[ $output == *"$1"* ]] || { printf '%s\n' "${*:2}: $output" >&2 && exit 1; }
}

[[ $(rondo --version | grep -c ' yes ') == 5 ]]
expect "Top nodes after 100 iterations" rondo demo
expect "on 1 rank" rondo bench allreduce -n 1 --bind --bytes 8
FI_PROVIDER=tcp expect 1048576 rondo bench allreduce -n 2 --nodes 0,1 --transport fabric --bytes 1M
PMIX_RANK=0 PMIX_NAMESPACE=none expect "through PMIx" rondo topology # It loads, and finds no server.
expect "Usage" rondo split --help
parts=$OLDPWD/tests/partition/dag/version_1/parts
expect "pip install onnxruntime" rondo infer "$parts"
pip install --quiet onnxruntime
python -c 'import numpy; numpy.save("one", [1])'
expect "y: int64[1]" rondo infer "$parts" -n 3 --input={i,j,k,past}=one.npy
expect $'[2]\n[2]' rondo run -n 2 python -c '
import numpy, rondo
rondo.init().allreduce(ones := numpy.ones(1, int))
print(ones)'
echo "the wheel works"
