#!/usr/bin/env bash
# Installs the committed tree in each of the three ways, into clean virtual environments outside the
# checkout, and runs a job from each. That is too slow for CI. With ccache, the libraries come from
# what ./x has compiled.
set -euo pipefail

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export TMPDIR=$scratch CCACHE_BASEDIR=$scratch PIP_DISABLE_PIP_VERSION_CHECK=1
settings=(--quiet --config-settings=build-dir=build/release
  --config-settings=cmake.define.RONDO_WERROR="${RONDO_WERROR:-OFF}"
  --config-settings=cmake.define.CMAKE_CXX_COMPILER_LAUNCHER="$(command -v ccache || true)")

cd "$scratch"
git clone --quiet "$root" checkout
for way in folder wheel git; do python3 -m venv "$way"; done
(cd checkout && "$scratch/folder/bin/python" -m pip install "${settings[@]}" .)
folder/bin/python -m pip wheel "${settings[@]}" --no-deps --wheel-dir wheels ./checkout
wheel/bin/python -m pip install --quiet wheels/rondo-*.whl
git/bin/python -m pip install "${settings[@]}" "git+file://$scratch/checkout"
rm -rf checkout

program='
import importlib.metadata, importlib.resources, numpy, rondo
assert importlib.metadata.entry_points(group="torch.distributed.backends", name="rondo")
assert importlib.resources.files("rondo").joinpath("py.typed").is_file()
rondo.init().allreduce(ones := numpy.ones(1, int))
print(ones[0])'
for way in folder wheel git; do
  [[ $("$way/bin/rondo" run -n 2 -- "$way/bin/python" -c "$program") == $'2\n2' ]]
  "$way/bin/rondo" split --help >/dev/null
  echo "installed from the $way: it works"
done
