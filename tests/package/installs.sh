#!/usr/bin/env bash
set -euo pipefail

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../.." && pwd)
source "$root/tools/x/setup.sh"
source "$root/tests/package/checkout.sh"

usage() {
  cat <<'END'
Usage: ./x test installs [--in FOLDER] [WAYS]

Installs rondo in each of these ways, or in all, and runs the main job from it outside the checkout.
The first four take what build/release holds; the others build again, unoptimised.

  prefix      cmake --install, then find_package after the prefix has moved
  pkg-config  The same prefix, and a bare compiler
  deb         The package from cpack, unpacked
  apt         That package, installed in a fresh Debian 12 root; needs root
  minimal     FetchContent from a git URL, without any optional feature or a unity build
  conda       ./x in environment.yml's environment, then an install from there; needs micromamba

  --in FOLDER  Work there and leave it, so that a second run builds only what has changed
END
}

release=$root/build/release

build_release() {
  need "${build_packages[@]}" "${split_packages[@]}"
  configure release
  build release rondo rondo-split
}

# install_and_move BUILD: sets prefix.
install_and_move() {
  prefix=$PWD/moved
  rm -rf first moved
  cmake --install "$1" --prefix "$PWD/first" >/dev/null
  mv first moved
}

# build_user [CMAKE_ARGS]: makes build/job.
build_user() {
  cmake -S "$user" -B build -G Ninja -DCMAKE_CXX_COMPILER_LAUNCHER="$(command -v ccache || true)" "$@"
  cmake --build build --parallel "$(job_count)"
}

# refused TEXT COMMAND: the command fails, and says that.
refused() {
  local output
  if output=$(timeout 120 "${@:2}" 2>&1) || [[ $output != *"$1"* ]]; then
    die "${*:2} should have failed with '$1', but said: $output"
  fi
}

make_deb() {
  need dpkg-dev file
  build_release
  rm -f ./*.deb
  cpack --config "$release/CPackConfig.cmake" -B "$PWD"
  deb=$(echo "$PWD"/rondo_*.deb)
}

way_prefix() {
  build_release
  install_and_move "$release"
  if grep -rIlF -e "$root" -e "$PWD/first" "$prefix"; then die "those files cannot be moved"; fi
  build_user -DCMAKE_PREFIX_PATH="$prefix"
  "$user/run_job.sh" "$prefix/bin/rondo" "$PWD/build/job"
}

way_pkg-config() {
  build_release
  install_and_move "$release"
  local -x PKG_CONFIG_PATH
  local flags
  PKG_CONFIG_PATH=$(dirname "$(find "$prefix" -name rondo.pc)")
  # shellcheck disable=SC2162 # pkg-config escapes the spaces in a path.
  read -a flags < <(pkg-config --cflags --libs rondo)
  # With every installed header, to show that none needs one that was left out.
  find "$prefix/include" -name '*.hpp' -printf '#include <%P>\n' | sort >headers.hpp
  c++ -std=c++20 -include headers.hpp "$user/job.cpp" "${flags[@]}" -o job
  "$user/run_job.sh" "$prefix/bin/rondo" "$PWD/job"
}

way_deb() {
  make_deb
  apt-get install --simulate --quiet --no-install-recommends "$deb"
  rm -rf unpacked
  dpkg-deb --extract "$deb" unpacked
  build_user -DCMAKE_PREFIX_PATH="$PWD/unpacked/usr"
  "$user/run_job.sh" "$PWD/unpacked/usr/bin/rondo" "$PWD/build/job"
}

way_apt() {
  make_deb
  local install="apt-get install --yes --quiet --no-install-recommends"
  # shellcheck disable=SC2016 # The shell in the root expands these.
  "$root/tests/package/fresh_root.sh" --copy "$deb" \
    "apt-get update --quiet && $install ${deb@Q} && rondo --version && rondo split --help" \
    "$install g++ cmake make && cp -r tests/package/user ~ && cd && rm -r rondo" \
    'cd ~/user && cmake -B build && cmake --build build && ./run_job.sh rondo ~/user/build/job' \
    'cd ~/user && c++ -std=c++20 job.cpp $(pkg-config --cflags --libs rondo) -o job' \
    'cd ~/user && ./run_job.sh rondo ~/user/job'
}

way_minimal() {
  need "${build_packages[@]}" git
  copy_checkout "$root" repository
  git -C repository init --quiet --initial-branch main
  git -C repository add --all
  git -C repository -c user.name=rondo -c user.email= commit --quiet --allow-empty --message Snapshot
  build_user -DRONDO_URL="file://$PWD/repository" -DRONDO_WERROR="${RONDO_WERROR:-OFF}" \
    -DRONDO_{FABRIC,PMIX,HWLOC,ONNX,ONNXRUNTIME,UNITY}=OFF
  local rondo=$PWD/build/_deps/rondo-build/bin/rondo
  "$user/run_job.sh" "$rondo" "$PWD/build/job"

  [[ $("$rondo" --version | grep -c ' no ') == 5 ]] || die "--version claims a feature"
  printf '\x08\x07' >model.onnx
  refused "built without libfabric" "$rondo" topology -n 2 --nodes 0,1 --transport fabric
  refused "hwloc, and this rondo was built without it" "$rondo" run -n 1 --bind true
  refused "built without ONNX" "$rondo" split model.onnx --memory 1MiB
  refused "PMIx, but rondo was built without it" env PMIX_NAMESPACE=job PMIX_RANK=0 "$rondo" topology
}

way_conda() {
  command -v micromamba >/dev/null || die "the way conda needs micromamba"
  if ! cmp --quiet "$root/environment.yml" env/environment.yml; then
    rm -rf env
    micromamba create --yes --quiet --prefix "$PWD/env" --file "$root/environment.yml"
    cp "$root/environment.yml" env
  fi
  copy_checkout "$root" checkout
  mkdir -p no-apt
  printf '#!/bin/sh\necho "$%s was called" >&2; exit 1\n' 0 >no-apt/apt-get
  chmod +x no-apt/apt-get
  ln -sf apt-get no-apt/dpkg-query
  echo 'set(CMAKE_CXX_FLAGS_RELEASE -O0 CACHE STRING "")' >unoptimised.cmake
  set +u # Packages' activation scripts read variables that are not set.
  eval "$(micromamba shell activate --shell bash "$PWD/env")"
  set -u
  export PATH=$PWD/no-apt:$PATH CMAKE_TOOLCHAIN_FILE=$PWD/unoptimised.cmake

  checkout/x demo
  local build=$PWD/checkout/build/release
  cmake -B "$build" -S checkout -G Ninja
  cmake --build "$build" --parallel "$(job_count)" \
    --target rondo rondo-split tasks_test embedding_test fabric_test dag_test
  ctest --test-dir "$build" --output-on-failure --no-tests=error -R '^(tasks|embedding|fabric|dag)$'
  install_and_move "$build"
  build_user -DCMAKE_PREFIX_PATH="$prefix"
  "$user/run_job.sh" "$prefix/bin/rondo" "$PWD/build/job"
}

scratch=
ways=()
while (($# > 0)); do
  case $1 in
    prefix | pkg-config | deb | apt | minimal | conda) ways+=("$1") ;;
    --in)
      scratch=$(realpath --canonicalize-missing -- "${2:?--in needs a folder}")
      shift
      ;;
    -h | --help)
      usage
      exit
      ;;
    *)
      say "there is no way '$1'"
      usage >&2
      exit 2
      ;;
  esac
  shift
done
((${#ways[@]} > 0)) || ways=(prefix pkg-config deb apt minimal conda)
if [[ -z $scratch ]]; then
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
fi
user=$scratch/user
mkdir -p "$user"
cp -p "$root"/tests/package/user/* "$user"

for way in "${ways[@]}"; do
  say "checking the way $way"
  mkdir -p "$scratch/$way"
  (
    cd "$scratch/$way"
    "way_$way"
  )
done
say "the job ran from: ${ways[*]}"
