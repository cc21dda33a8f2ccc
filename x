#!/usr/bin/env bash
# One command for each thing that is done with a checkout. Each sets up what it needs.
set -euo pipefail

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")" && pwd)

build_packages=(g++ cmake ninja-build pkg-config libasio-dev libfmt-dev libhwy-dev libcli11-dev
  nlohmann-json3-dev libsodium-dev libxxhash-dev zlib1g-dev)
split_packages=(libonnx-dev libprotobuf-dev)
test_packages=(catch2 libfabric-dev libuv1-dev iproute2 nftables
  openmpi-bin libopenmpi-dev libpmix-dev libhwloc-dev "${split_packages[@]}" libonnx-testdata)
bench_packages=(python3 openmpi-bin libopenmpi-dev mpich libmpich-dev libgloo-dev libcaf-dev
  iproute2 libfabric-dev libfabric-bin "${split_packages[@]}")

usage() {
  cat <<'END'
Usage: ./x VERB [ARGUMENTS]

  demo [EDGES]           Partition a graph and rank its nodes, on four ranks
  split MODEL [ARGS]     Cut a neural network into parts; see ./x split --help
  test [BUILD] [ARGS]    Run the tests. BUILD is release (the default), sanitize, threads or
                         clang, and ARGS go to ctest, as in: ./x test -R launcher
  test python [ARGS]     Install the Python package beside PyTorch, and run pytest with ARGS
  bench [SUITE] [ARGS]   Time rondo beside its peers; see ./x bench --help
  fuzz [SECONDS [SEED]]  Run libFuzzer on the frame and message decoders, for 60 s each
  lint [--fix] [FILES]   Check those files, or all of them; --fix formats them first

Missing Debian packages are installed, through sudo if need be. Builds go under build/.
END
}

say() { printf 'x: %s\n' "$*" >&2; }
die() {
  say "$@"
  exit 1
}

# Installs those of the given Debian packages that are missing.
need() {
  if ! command -v apt-get >/dev/null; then
    say "this system has no apt-get, so it must already have its own versions of: $*"
    return
  fi
  local package missing=() sudo=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null ||
      die "packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}"
    sudo=(sudo)
  fi
  say "installing ${missing[*]}"
  "${sudo[@]}" apt-get update -qq >&2 || say "apt-get update failed; trying with the lists as they are"
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -q --no-install-recommends "${missing[@]}" </dev/null >&2 ||
    die "could not install ${missing[*]}"
}

# One job a core, as far as memory allows: a compiler may take 1.5 GiB.
job_count() {
  if [[ -n ${CMAKE_BUILD_PARALLEL_LEVEL:-} ]]; then
    echo "$CMAKE_BUILD_PARALLEL_LEVEL"
    return
  fi
  local kib cores file limit
  kib=$(sed -n 's/^MemTotal: *\([0-9]*\).*/\1/p' /proc/meminfo)
  for file in /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes; do
    limit=$(cat "$file" 2>/dev/null) || continue
    if [[ $limit =~ ^[0-9]+$ ]] && ((limit / 1024 < kib)); then kib=$((limit / 1024)); fi
  done
  cores=$(env -u OMP_NUM_THREADS nproc)
  limit=$((kib / (1536 * 1024)))
  echo $((limit < 1 ? 1 : limit < cores ? limit : cores))
}

# configure BUILD [CMAKE_ARGS]: prepares build/BUILD. The parts that a verb turns on or off change
# no other part's flags, so verbs share what they have compiled.
configure() {
  local folder=$root/build/$1 ccache
  ccache=$(command -v ccache || true)
  local settings=(-DRONDO_BUILD_TESTS=OFF -DRONDO_BUILD_BENCH=OFF -DRONDO_BUILD_PYTHON=OFF
    -DRONDO_WERROR="${RONDO_WERROR:-OFF}" -DCMAKE_CXX_COMPILER_LAUNCHER="$ccache")
  # Only the release build need show that the usual linker will do.
  if [[ $1 != release ]] && command -v mold >/dev/null; then
    settings+=(-DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=mold)
  fi
  case $1 in
    release) settings+=(-DCMAKE_BUILD_TYPE=Release) ;;
    # g++ takes twice as long over UBSan as clang does, but its coroutines need AddressSanitizer most.
    clang) settings+=(-DCMAKE_BUILD_TYPE=Checked -DCMAKE_CXX_COMPILER=clang++-19 -DRONDO_SANITIZE=undefined) ;;
    lint) settings+=(-DCMAKE_BUILD_TYPE=Checked -DCMAKE_CXX_COMPILER=clang++-19 -DRONDO_UNITY=OFF) ;;
    fuzz) settings+=(-DCMAKE_BUILD_TYPE=Checked -DCMAKE_CXX_COMPILER=clang++-19 -DRONDO_SANITIZE="address,fuzzer-no-link") ;;
    # Sanitizers make g++ warn of things that are not so, and the other builds cover warnings.
    sanitize) settings+=(-DCMAKE_BUILD_TYPE=Checked -DRONDO_SANITIZE=address -DRONDO_WERROR=OFF) ;;
    threads) settings+=(-DCMAKE_BUILD_TYPE=Checked -DRONDO_SANITIZE=thread -DRONDO_WERROR=OFF) ;;
  esac
  cmake -S "$root" -B "$folder" -G Ninja --log-level=WARNING "${settings[@]}" "${@:2}" >/dev/null
}

# build BUILD TARGETS
build() {
  say "building in build/$1"
  cmake --build "$root/build/$1" --parallel "$(job_count)" --target "${@:2}" >&2
}

# python_tools NAME REQUIREMENTS: keeps those packages from PyPI in .cache/NAME.
python_tools() {
  local folder=$root/.cache/$1
  shift
  [[ $(cat "$folder/installed" 2>/dev/null) != "$root $*" ]] || return 0
  need python3-venv
  say "installing $* in $folder"
  python3 -m venv --clear "$folder"
  if ! "$folder/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile "$@"; then
    rm -r "$folder"
    return 1
  fi
  echo "$root $*" >"$folder/installed"
}

# Sets torch_python to a Python that has PyTorch, and what it takes to build and test the package.
# Only conda-forge has a build for the CPU alone, so without micromamba it is PyPI's, of 6 GB.
torch_tools() {
  local folder=$root/.cache/torch
  local packages=(numpy pandas pyarrow pytest "nanobind>=3.1,<4" scikit-build-core)
  torch_python=${RONDO_PYTHON:-$folder/bin/python}
  if [[ -n ${RONDO_PYTHON:-} ]]; then
    "$torch_python" -m pip install --quiet --disable-pip-version-check "${packages[@]}"
  elif ! command -v micromamba >/dev/null; then
    need python3-dev
    python_tools torch torch "${packages[@]}" || die "could not install PyTorch"
  elif [[ $(cat "$folder/installed" 2>/dev/null) != "$root conda ${packages[*]}" ]]; then
    say "installing PyTorch and ${packages[*]} in $folder"
    rm -rf "$folder"
    micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge \
      python=3.13 pytorch-cpu=2.14 pip >&2 || die "could not install PyTorch"
    "$torch_python" -m pip install --quiet --disable-pip-version-check --root-user-action=ignore "${packages[@]}"
    echo "$root conda ${packages[*]}" >"$folder/installed"
  fi
}

# Installs the package into torch_python. pip builds in build/release, so it compiles only what the
# other verbs have not.
install_package() {
  need "${build_packages[@]}" "${split_packages[@]}"
  torch_tools
  configure release
  say "installing the Python package"
  CMAKE_BUILD_PARALLEL_LEVEL=$(job_count) "$torch_python" -m pip install --quiet \
    --disable-pip-version-check --root-user-action=ignore --no-build-isolation --no-deps \
    --force-reinstall --config-settings=build-dir="$root/build/release" "$root" >&2
}

verb_demo() {
  if (($# > 0)) && [[ $1 != -* && ! -e $1 ]]; then die "there is no file '$1'"; fi
  need "${build_packages[@]}"
  configure release
  build release demo_launcher pagerank
  exec "$root/build/release/bin/demo_launcher" "$root/build/release/bin/pagerank" "$@"
}

verb_split() {
  need "${build_packages[@]}" "${split_packages[@]}"
  configure release
  build release rondo-split
  exec "$root/build/release/bin/rondo-split" split "$@"
}

test_python() {
  need iproute2 openmpi-bin
  install_package
  "$torch_python" -B -m pytest --config-file "$root/pyproject.toml" -ra "$root/tests/python" "$@"
}

verb_test() {
  if [[ ${1:-} == python ]]; then
    test_python "${@:2}"
    return
  fi
  local kind=release packages=("${build_packages[@]}" "${test_packages[@]}") status=0
  local target=all folder=
  if (($# > 0)) && [[ $1 != -* ]]; then
    kind=$1
    shift
  fi
  case $kind in
    release | sanitize) ;;
    threads) target=embedding_test folder=tests/embedding ;;
    clang) packages+=(clang-19 libclang-rt-19-dev) ;;
    *) wrong_usage "there is no build '$kind'" ;;
  esac
  [[ $kind == release ]] || packages+=(mold)
  need "${packages[@]}"
  configure "$kind" -DRONDO_BUILD_TESTS=ON
  build "$kind" "$target"
  if [[ $target == all ]] && ! python_tools onnx onnx==1.24.0 onnxruntime==1.32.0; then
    [[ -z ${CI:-} ]] || die "could not install ONNX Runtime"
    say "could not install ONNX Runtime, so the tests that need it are skipped"
  fi
  folder=$root/build/$kind/$folder
  UBSAN_OPTIONS=${UBSAN_OPTIONS:-print_stacktrace=1} ctest --test-dir "$folder" \
    --parallel "$((2 * $(job_count) + 1))" --output-on-failure --no-tests=error "$@" || status=$?
  grep -as '^SKIPPED: ' "$folder/Testing/Temporary/LastTest.log" | sort -u || true
  return "$status"
}

verb_bench() {
  if [[ ${1:-} == torch && " $* " != *" --help "* ]]; then
    install_package
    exec "$torch_python" -B "$root/bench/compare.py" --programs "$root/build/release/bin" "$@"
  fi
  need "${build_packages[@]}" "${bench_packages[@]}"
  local harness=(python3 -B "$root/bench/compare.py" --programs "$root/build/release/bin")
  if [[ " $* " != *" --help "* ]]; then
    configure release -DRONDO_BUILD_BENCH=ON
    build release bench
    if [[ ${1:-} == partition && "$*" != *--only?memory* ]]; then
      torch_tools
      harness[0]=$torch_python
    fi
  fi
  exec "${harness[@]}" "$@"
}

verb_fuzz() {
  local seconds=${1:-60} fuzzer folder=$root/build/fuzz
  [[ $seconds =~ ^[1-9][0-9]*$ ]] || wrong_usage "'$seconds' is not a number of seconds"
  need "${build_packages[@]}" "${test_packages[@]}" clang-19 libclang-rt-19-dev
  configure fuzz -DRONDO_BUILD_TESTS=ON
  build fuzz frame_fuzzer message_fuzzer
  for fuzzer in frame_fuzzer message_fuzzer; do
    say "running $fuzzer for $seconds s"
    mkdir -p "$folder/corpus/$fuzzer"
    # Left to lengthen its inputs slowly, a short run never gets past a frame's header.
    "$folder/bin/$fuzzer" -max_total_time="$seconds" -seed="${2:-0}" -len_control=0 \
      -timeout=20 -malloc_limit_mb=64 \
      -verbosity=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix="$folder/" "$folder/corpus/$fuzzer"
  done
}

lint_cpp() {
  need "${build_packages[@]}" "${test_packages[@]}" "${bench_packages[@]}" \
    clang-19 clang-format-19 clang-tidy-19
  if $fix; then clang-format-19 -i "$@"; fi
  say "clang-format"
  clang-format-19 --dry-run --Werror "$@" || failed+=(clang-format)

  # The whole tree is checked as it is compiled: in units, and headers with what includes them.
  local kind=lint units=("$@") extension=()
  $named || kind=clang
  if [[ " $*" == *" python/"* ]]; then
    torch_tools
    extension=(-DRONDO_BUILD_PYTHON=ON -DPython_EXECUTABLE="$torch_python")
  fi
  configure "$kind" -DRONDO_BUILD_TESTS=ON -DRONDO_BUILD_BENCH=ON "${extension[@]}"
  $named || mapfile -t units < <(sed -n 's/^ *"file": "\(.*\)",\{0,1\}$/\1/p' \
    "build/$kind/compile_commands.json" | sort -u)
  say "clang-tidy, on ${#units[@]} files"
  printf '%s\0' "${units[@]}" |
    xargs -0 -n 1 -P "$(job_count)" clang-tidy-19 -p "build/$kind" --config-file=.clang-tidy --quiet 2>&1 |
    sed '/^[0-9]* warnings\{0,1\} generated\.$/d' || failed+=(clang-tidy)
}

lint_python() {
  # Debian 12 has no ruff, so both tools come from PyPI, into a folder of their own.
  local tools=.cache/lint file typed=() libraries=()
  python_tools lint ruff==0.8.4 mypy==2.5.0
  say "ruff and mypy"
  if $fix; then "$tools/bin/ruff" format --quiet "$@"; fi
  "$tools/bin/ruff" format --quiet --diff "$@" || failed+=("ruff format")
  "$tools/bin/ruff" check --quiet "$@" || failed+=(ruff)
  for file; do
    if [[ $file != tests/* ]]; then typed+=("$file"); fi
  done
  if ((${#typed[@]} > 0)); then
    if grep -qE '^(import|from) (\.|numpy|rondo|torch)' "${typed[@]}"; then
      torch_tools
      libraries=(--python-executable "$torch_python")
    fi
    MYPYPATH=bench:python "$tools/bin/python" -m mypy --strict --explicit-package-bases \
      --cache-dir .cache/mypy --no-error-summary "${libraries[@]}" "${typed[@]}" || failed+=(mypy)
  fi
}

lint_shell() {
  need shellcheck
  say "shellcheck"
  shellcheck "$@" || failed+=(shellcheck)
}

verb_lint() {
  local fix=false named=true file files=() cpp=() python=() shell=() failed=()
  if [[ ${1:-} == --fix ]]; then
    fix=true
    shift
  fi
  for file; do
    [[ -f $file ]] || die "there is no file '$file'"
    files+=("./$(realpath --relative-to="$root" -- "$file")")
  done
  cd "$root"
  if ((${#files[@]} == 0)); then
    named=false
    mapfile -d '' files < <(find . \( -path './build*' -o -path ./.cache -o -path ./.git \) -prune \
      -o -type f -print0 | sort -z)
  fi
  for file in "${files[@]#./}"; do
    case $file in
      *.cpp | *.hpp) cpp+=("$file") ;;
      *.py | *.pyi) python+=("$file") ;;
      *.sh | x | .ci/run) shell+=("$file") ;;
    esac
  done
  if ((${#shell[@]} > 0)); then lint_shell "${shell[@]}"; fi
  if ((${#python[@]} > 0)); then lint_python "${python[@]}"; fi
  if ((${#cpp[@]} > 0)); then lint_cpp "${cpp[@]}"; fi
  ((${#failed[@]} == 0)) || die "lint failed: ${failed[*]}"
  say "lint found nothing in $((${#shell[@]} + ${#python[@]} + ${#cpp[@]})) files"
}

wrong_usage() {
  say "$@"
  usage >&2
  exit 2
}

case ${1:-} in
  demo | split | test | bench | fuzz | lint) "verb_$1" "${@:2}" ;;
  -h | --help | help) usage ;;
  '') wrong_usage "a verb is needed" ;;
  *) wrong_usage "there is no verb '$1'" ;;
esac
