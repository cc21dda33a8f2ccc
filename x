#!/usr/bin/env bash
# One command for each thing that is done with a checkout. Each sets up what it needs.
set -euo pipefail

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")" && pwd)

source "$root/tools/x/setup.sh"
source "$root/tools/x/aarch64.sh"
source "$root/tools/x/lint.sh"
source "$root/tools/x/launchers.sh"
source "$root/tools/x/wheel.sh"

usage() {
  cat <<'END'
Usage: ./x VERB [ARGUMENTS]

  demo [EDGES]           Partition a graph and rank its nodes, on four ranks
  split MODEL [ARGS]     Cut a neural network into parts; see ./x split --help
  test [BUILD] [ARGS]    Run the tests. BUILD is release (the default), sanitize, threads, clang
                         or aarch64, and ARGS go to ctest, as in: ./x test -R launcher
                         --only SUITES comes first, and builds no others
  test python [ARGS]     Install the Python package beside PyTorch, and run pytest with ARGS
  test python oldest     The same with the oldest Python and PyTorch that rondo supports
  test wheel             Install the wheel in a Debian root that has only Python, and use it there
  test upgrade [ARGS]    Run the examples and the manual of release 0.1.0 against this one
  test launchers [NAMES] Run the demo's job under openmpi, mpich, torchrun and slurm, or those named
  test libfabric2        Run the suites that use the fabric again, on conda-forge's libfabric 2
  test installs [WAYS]   Install rondo in each way, and run a job from it; see its --help
  test fresh [COMMANDS]  Run ./x commands in a fresh Debian 12 root; see its --help
  wheel                  Build a wheel with all that it needs in it, into build/wheel
  bench [SUITE] [ARGS]   Time rondo beside its peers; see ./x bench --help
  fuzz [SECONDS [SEED]]  Fuzz frames, messages, graph files and ONNX models, for 60 s each
  soak [PART] [ARGS]     Run mixed traffic and elastic jobs with faults; see its --help
  lint [--fix] [FILES]   Check those files, or all of them; --fix formats them first

Missing Debian packages are installed, through sudo if need be. Without Debian 12 or root, activate
the conda environment of environment.yml first. Builds go under build/.
END
}

verb_demo() {
  if (($# > 0)) && [[ $1 != -* && ! -e $1 ]]; then die "there is no file '$1'"; fi
  need "${build_packages[@]}"
  configure demo
  build demo demo_launcher pagerank
  exec "$root/build/demo/bin/demo_launcher" "$root/build/demo/bin/pagerank" "$@"
}

verb_split() {
  need "${build_packages[@]}" "${split_packages[@]}"
  onnxruntime_headers
  onnxruntime_library
  configure release
  build release rondo-split
  exec "$root/build/release/bin/rondo-split" split "$@"
}

test_python() {
  need iproute2 openmpi-bin
  if [[ ${1:-} == oldest ]]; then
    install_package oldest
    shift
  else
    install_package
  fi
  "$torch_python" -B -m pytest --config-file "$root/pyproject.toml" -ra "$root/tests/python" "$@"
}

test_upgrade() {
  local commit prefix=$root/build/upgrade/.local
  commit=$(<"$root/tests/upgrade/commit")
  if ! git --git-dir="$root/.git" cat-file -e "$commit" 2>/dev/null; then
    echo "SKIPPED: NO UPGRADE WAS TESTED. That takes git, and a clone that has commit $commit"
    return
  fi
  need "${build_packages[@]}" "${test_packages[@]}" openssl
  install_package
  configure release
  build release rondo rondo-split
  onnxruntime_library
  rm -rf "$prefix"
  cmake --install "$root/build/release" --prefix "$prefix" >/dev/null
  CMAKE_BUILD_PARALLEL_LEVEL=$(job_count) "$torch_python" -B -m pytest -ra \
    --config-file "$root/pyproject.toml" -o pythonpath=tests/python "$root/tests/upgrade" "$@"
}

test_libfabric2() {
  if ! conda_tools libfabric2 libfabric=2.6; then
    echo "SKIPPED: libfabric 2 comes from conda-forge, and there is no micromamba"
    return
  fi
  LD_LIBRARY_PATH=$root/.cache/libfabric2/lib verb_test -R '^(actors|collectives|fabric)$' "$@"
}

verb_test() {
  case ${1:-} in
    python)
      test_python "${@:2}"
      return
      ;;
    launchers | libfabric2 | upgrade | wheel)
      "test_$1" "${@:2}"
      return
      ;;
    installs) exec "$root/tests/package/installs.sh" "${@:2}" ;;
    fresh) exec "$root/tests/package/fresh_root.sh" "${@:2}" ;;
  esac
  local kind=release packages=("${build_packages[@]}" "${test_packages[@]}") status=0
  local targets=(all) suites='' chosen=()
  if (($# > 0)) && [[ $1 != -* ]]; then
    kind=$1
    shift
  fi
  if [[ ${1:-} == --only ]]; then
    suites=${2:-}
    shift 2 || wrong_usage "--only takes suites, such as tasks,actors"
  fi
  case $kind in
    release | sanitize) ;;
    threads) suites=${suites:-embedding} ;;
    clang)
      needs_debian "test clang"
      packages+=(clang-19 libclang-rt-19-dev)
      ;;
    aarch64)
      needs_debian "test aarch64"
      packages+=(g++-aarch64-linux-gnu qemu-user)
      # These start no other program, which would need the emulator to be registered with the kernel.
      suites=${suites:-tasks,actors,simulation,net,collectives}
      aarch64_sysroot
      ;;
    *) wrong_usage "there is no build '$kind'" ;;
  esac
  [[ $kind == release ]] || packages+=(mold)
  need "${packages[@]}"
  onnxruntime_headers
  configure "$kind" -DRONDO_BUILD_TESTS=ON
  if [[ -n $suites ]]; then
    read -ra targets <<<"${suites//,/_test }_test"
    chosen=(-R "^(${suites//,/|})\$")
  fi
  build "$kind" "${targets[@]}"
  onnxruntime_library
  local folder=$root/build/$kind
  UBSAN_OPTIONS=${UBSAN_OPTIONS:-print_stacktrace=1} ctest --test-dir "$folder" \
    --parallel "$((2 * $(job_count) + 1))" --output-on-failure --no-tests=error \
    "${chosen[@]}" "$@" || status=$?
  grep -as '^SKIPPED: ' "$folder/Testing/Temporary/LastTest.log" | sort -u || true
  return "$status"
}

verb_bench() {
  needs_debian bench
  if [[ ${1:-} =~ ^(torch|elastic)$ && " $* " != *" --help "* || ${1:-} == infer ]]; then
    install_package
    if [[ $1 == torch && " $* " != *" --no-deepspeed "* && ! -d $root/.cache/deepspeed ]]; then
      DS_ACCELERATOR=cpu pip_install "$torch_python" --no-deps --no-build-isolation --no-compile \
        --target "$root/.cache/deepspeed" deepspeed==0.20.4
    fi
    exec "$torch_python" -B "$root/bench/compare.py" --programs "$root/build/release/bin" "$@"
  fi
  need "${build_packages[@]}" "${bench_packages[@]}"
  local harness=(python3 -B "$root/bench/compare.py" --programs "$root/build/release/bin")
  if [[ " $* " != *" --help "* ]]; then
    if [[ $(uname -m) == x86_64 ]]; then
      # What it depends on is for links between nodes.
      python_tools impi --no-deps impi-rt==2021.19.3 impi-devel==2021.19.0 ||
        say "could not install Intel MPI"
    fi
    configure release -DRONDO_BUILD_BENCH=ON
    build release bench
    if [[ ${1:-} == partition && "$*" != *--only?memory* ]]; then
      torch_tools
      harness[0]=$torch_python
    elif [[ ${1:-} == actors && "$*" != *--only?c++* ]]; then
      install_package
      harness[0]=$torch_python
    elif [[ ${1:-} == cut ]]; then
      need libmetis5
      python_tools cut numpy kaminpar==3.7.3 || die "could not install KaMinPar"
      harness[0]=$root/.cache/cut/bin/python
    elif [[ ${1:-} == sample ]]; then
      [[ " $* " == *" --no-peer "* ]] || conda_tools pyg python=3.11 pyg-lib pytorch-cpu pytorch_geometric ||
        die "pyg-lib comes from conda-forge, and there is no micromamba; give --no-peer"
      install_package
      harness[0]=$torch_python
    fi
  fi
  exec "${harness[@]}" "$@"
}

verb_fuzz() {
  needs_debian fuzz
  local seconds=${1:-60} fuzzer folder=$root/build/fuzz
  [[ $seconds =~ ^[1-9][0-9]*$ ]] || wrong_usage "'$seconds' is not a number of seconds"
  need "${build_packages[@]}" "${test_packages[@]}" clang-19 libclang-rt-19-dev
  configure fuzz -DRONDO_BUILD_TESTS=ON
  build fuzz frame_fuzzer input_fuzzer message_fuzzer
  for fuzzer in frame_fuzzer input_fuzzer message_fuzzer; do
    say "running $fuzzer for $seconds s"
    mkdir -p "$folder/corpus/$fuzzer"
    if [[ -d $root/tests/fuzz/seeds/$fuzzer ]]; then
      cp "$root/tests/fuzz/seeds/$fuzzer"/* "$folder/corpus/$fuzzer"
    fi
    # Left to lengthen its inputs slowly, a short run never gets past a frame's header.
    "$folder/bin/$fuzzer" -max_total_time="$seconds" -seed="${2:-0}" -len_control=0 \
      -timeout=20 -malloc_limit_mb=64 \
      -verbosity=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix="$folder/" "$folder/corpus/$fuzzer"
  done
  onnxruntime_headers
  onnxruntime_library
  configure release
  build release rondo-split
  say "splitting spoilt models for $seconds s"
  "$root/.cache/onnx/bin/python" -B "$root/tests/partition/dag/fuzz_models.py" \
    "$root/build/release/bin/rondo-split" "${RONDO_SHARED:-$root/../shared}"/{cases/models,dags} \
    --seconds "$seconds" --seed "$((${2:-$RANDOM} * 1000000))"
}

verb_soak() {
  need "${build_packages[@]}" "${test_packages[@]}"
  configure release -DRONDO_BUILD_TESTS=ON
  build release soak
  exec "$root/build/release/bin/soak" "$@"
}

wrong_usage() {
  say "$@"
  usage >&2
  exit 2
}

case ${1:-} in
  demo | split | test | bench | fuzz | soak | lint | wheel) "verb_$1" "${@:2}" ;;
  -h | --help | help) usage ;;
  '') wrong_usage "a verb is needed" ;;
  *) wrong_usage "there is no verb '$1'" ;;
esac
