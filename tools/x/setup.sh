# What the verbs of ./x set up: packages, build folders and Python environments. The script that
# reads this sets root to the checkout.
# shellcheck shell=bash disable=SC2034,SC2154

build_libraries=(libasio-dev libfmt-dev libhwy-dev libcli11-dev nlohmann-json3-dev libssl-dev
  libxxhash-dev zlib1g-dev)
build_packages=(g++ cmake ninja-build pkg-config "${build_libraries[@]}")
split_packages=(libonnx-dev libprotobuf-dev)
feature_packages=(libfabric-dev libpmix-dev libhwloc-dev)
test_packages=(catch2 libuv1-dev iproute2 nftables openmpi-bin libopenmpi-dev
  "${feature_packages[@]}" "${split_packages[@]}" libonnx-testdata)
bench_packages=(python3 openmpi-bin libopenmpi-dev mpich libmpich-dev libgloo-dev libcaf-dev
  iproute2 libfabric-dev libfabric-bin "${split_packages[@]}")
onnx_packages=(onnx==1.24.0 onnxruntime==1.32.0)
checking_packages=(clang-19 clang-format-19 clang-tidy-19 libclang-rt-19-dev mold shellcheck)

# ONNX Runtime's wheel otherwise reports to its makers over the internet.
export ORT_DISABLE_TELEMETRY=1
# ccache otherwise refuses whatever uses a precompiled header.
export CCACHE_SLOPPINESS=pch_defines,time_macros

say() { printf 'x: %s\n' "$*" >&2; }
die() {
  say "$@"
  exit 1
}

# Whether a conda environment like environment.yml's is active. Others, such as a base environment
# that the shell always activates, change nothing.
in_conda() {
  [[ -n ${CONDA_PREFIX:-} && -x $CONDA_PREFIX/bin/c++ && -f $CONDA_PREFIX/include/asio.hpp ]]
}

suggest_conda() {
  say "without Debian 12 or root, conda-forge has what it takes (see docs/installing.md):"
  say "  micromamba create -f environment.yml && micromamba activate rondo"
}

# For what environment.yml does not provide.
needs_debian() {
  ! in_conda || die "$1 takes its tools from Debian 12; leave the conda environment first"
}

# Installs those of the given Debian packages that are missing.
need() {
  if in_conda; then return; fi
  if ! command -v apt-get >/dev/null; then
    say "this system has no apt-get, so it must already have its own versions of: $*"
    suggest_conda
    return
  fi
  local package missing=() sudo=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    suggest_conda
    command -v sudo >/dev/null ||
      die "packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}"
    sudo=(sudo)
  fi
  say "installing ${missing[*]}"
  "${sudo[@]}" apt-get update -qq >&2 || say "apt-get update failed; trying with the lists as they are"
  if ! "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -q --no-install-recommends "${missing[@]}" </dev/null >&2; then
    suggest_conda
    die "could not install ${missing[*]}"
  fi
}

# What apt uses here, for other trees of Debian's packages.
debian_mirror() {
  # shellcheck disable=SC2016
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}
apt_network_settings() { apt-config dump | sed -nE '/^Acquire::(Check-|https?::Proxy)/p'; }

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
  # CMake keeps the compiler and libraries that it found first, which may be another environment's.
  local conda=
  if in_conda; then conda=$CONDA_PREFIX; fi
  if [[ $(cat "$folder/conda" 2>/dev/null) != "$conda" ]]; then
    mkdir -p "$folder"
    rm -f "$folder/CMakeCache.txt"
    echo "$conda" >"$folder/conda"
  fi
  # Only the release build need show that the usual linker will do.
  if [[ $1 != release && $1 != aarch64 && -z $conda ]] && command -v mold >/dev/null; then
    settings+=(-DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=mold)
  fi
  [[ ! -d $root/.cache/onnxruntime ]] || settings+=(-DONNXRUNTIME_ROOT="$root/.cache/onnxruntime")
  case $1 in
    release) settings+=(-DCMAKE_BUILD_TYPE=Release) ;;
    # The demo runs for a second, so it is built in the way that compiles soonest.
    demo) settings+=(-DCMAKE_BUILD_TYPE=Demo -DCMAKE_CXX_FLAGS_DEMO="-Og -DNDEBUG -DHWY_COMPILE_ONLY_STATIC"
      -DRONDO_{FABRIC,PMIX,HWLOC,ONNX}"=OFF") ;;
    aarch64) settings+=(-DCMAKE_BUILD_TYPE=Release --toolchain "$root/cmake/aarch64.cmake"
      -DCMAKE_SYSROOT="$root/.cache/aarch64") ;;
    # g++ takes twice as long over UBSan as clang does, but its coroutines need AddressSanitizer most.
    clang) settings+=(-DCMAKE_BUILD_TYPE=Checked -DCMAKE_CXX_COMPILER=clang++-19 -DRONDO_SANITIZE=undefined
      -DBUILD_SHARED_LIBS=ON) ;;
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

# pip_install PYTHON ARGUMENTS
pip_install() {
  "$1" -m pip install --quiet --disable-pip-version-check --root-user-action=ignore "${@:2}" >&2
}

# conda_tools NAME PACKAGES: the same from conda-forge. It returns 1 if there is no micromamba.
conda_tools() {
  local folder=$root/.cache/$1
  shift
  [[ $(cat "$folder/installed" 2>/dev/null) != "$root $*" ]] || return 0
  command -v micromamba >/dev/null || return 1
  say "installing $* in $folder"
  rm -rf "$folder"
  micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" >&2 ||
    die "could not install $*"
  echo "$root $*" >"$folder/installed"
}

# Debian 12 has no ONNX Runtime, and its wheel has no headers.
onnxruntime_headers() {
  in_conda || conda_tools onnxruntime --no-deps 'onnxruntime-cpp=1.24.2=*cpu' ||
    say "ONNX Runtime's headers come from conda-forge, and there is no micromamba, so no model can be run"
}

# Has what is started from here use the library in ONNX Runtime's wheel.
onnxruntime_library() {
  if python_tools onnx "${onnx_packages[@]}"; then
    RONDO_ONNXRUNTIME=${RONDO_ONNXRUNTIME:-$(find "$root/.cache/onnx" -name 'libonnxruntime.so*')}
    export RONDO_ONNXRUNTIME
  else
    [[ -z ${CI:-} ]] || die "could not install ONNX Runtime"
    say "could not install ONNX Runtime, and will do without"
  fi
}

# Sets torch_python to a Python that has PyTorch, and what it takes to build and test the package.
# Only conda-forge has a build for the CPU alone, so without micromamba it is PyPI's, of 6 GB.
# With the argument "oldest", it has the oldest releases of both that rondo supports.
torch_tools() {
  local name=torch python=3.13 torch=2.14
  local packages=(numpy ml_dtypes pandas pyarrow pytest expecttest nanobind-backend)
  packages+=("${onnx_packages[@]}")
  if [[ ${1:-} == oldest ]]; then
    name=torch-oldest python=3.11 torch=2.13
  else
    packages+=("nanobind>=3.1,<4" scikit-build-core transformers accelerate lightning torchdata)
    packages+=(torch_geometric onnxscript)
    # torchft 0.2 imports a name that later releases of OpenTelemetry have dropped.
    packages+=(torchft "opentelemetry-exporter-otlp-proto-http==1.39.*")
  fi
  local folder=$root/.cache/$name
  torch_python=$folder/bin/python
  if [[ -n ${RONDO_PYTHON:-} && $name == torch ]]; then
    torch_python=$RONDO_PYTHON
    pip_install "$torch_python" "${packages[@]}"
  elif ! command -v micromamba >/dev/null; then
    need python3-dev
    python_tools "$name" "torch==$torch.*" "${packages[@]}" || die "could not install PyTorch"
  elif [[ $(cat "$folder/installed" 2>/dev/null) != "$root conda ${packages[*]}" ]]; then
    say "installing PyTorch $torch and ${packages[*]} in $folder"
    rm -rf "$folder"
    micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge \
      "python=$python" "pytorch-cpu=$torch" pip >&2 || die "could not install PyTorch"
    pip_install "$torch_python" "${packages[@]}"
    echo "$root conda ${packages[*]}" >"$folder/installed"
  fi
}

# Sets wheel to one that needs this machine's libraries. pip builds it in build/release, so it
# compiles only what the other verbs have not.
build_plain_wheel() {
  need "${build_packages[@]}" "${split_packages[@]}" "${feature_packages[@]}"
  torch_tools
  onnxruntime_headers
  configure release
  say "building the Python package"
  local folder=$root/build/release/wheel
  rm -rf "$folder"
  CMAKE_BUILD_PARALLEL_LEVEL=$(job_count) "$torch_python" -m pip wheel --quiet \
    --disable-pip-version-check --no-build-isolation --no-deps --wheel-dir "$folder" \
    --config-settings=build-dir="$root/build/release" "$root" >&2
  wheel=$(echo "$folder"/*.whl)
}

# install_package [oldest]: into the Python of torch_tools.
install_package() {
  build_plain_wheel
  torch_tools "$@"
  pip_install "$torch_python" --no-deps --force-reinstall "$wheel"
}
