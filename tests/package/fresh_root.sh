#!/usr/bin/env bash
set -euo pipefail

script=$(readlink -f "${BASH_SOURCE[0]}")
root=$(cd "$(dirname "$script")/../.." && pwd)
source "$root/tools/x/setup.sh"
source "$root/tests/package/checkout.sh"

usage() {
  cat <<'END'
Usage: ./x test fresh [OPTIONS] [COMMANDS]

Makes a minimal Debian 12 root, copies in the checkout and the shared data, and runs each command
there, as root, in the checkout. By default they are './x demo' './x test'. It needs root.

  --checkout FOLDER  The checkout to copy, in place of this one
  --copy FILE        Also copy this file in, to the same path, such as /usr/local/bin/micromamba
  --mirror URL       The Debian mirror, in place of the one that apt uses here
  --in FOLDER        Make the root there and leave it, or use the one that a run left there

The root shares this machine's network, and gets its proxy, certificate and pip settings.
END
}

# These two run in namespaces of their own, so that no mount and no process outlives them.
isolated() { unshare --mount --propagation private --pid --fork --kill-child "$@"; }

# enter ROOT COMMAND. It pivots, since the kernel refuses user namespaces after a chroot.
enter() {
  mount --bind "$1" "$1"
  cd "$1"
  mount -t proc proc proc
  mount --rbind /sys sys
  mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
  mount -t tmpfs tmpfs dev/shm
  if [[ -d /dev/net ]]; then mkdir -p dev/net && mount --bind /dev/net dev/net; fi
  pivot_root . mnt
  hash -r
  umount --lazy /mnt
  local name settings=(HOME=/root LANG=C.UTF-8 DEBIAN_FRONTEND=noninteractive
    PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin)
  for name in TERM CMAKE_BUILD_PARALLEL_LEVEL RONDO_WERROR PIP_INDEX_URL PIP_DEFAULT_TIMEOUT \
    {http,https,no}_proxy {HTTP,HTTPS,NO}_PROXY; do
    if [[ -v $name ]]; then settings+=("$name=${!name}"); fi
  done
  cd /root
  if [[ -d rondo ]]; then cd rondo; fi
  # This shell stays, as the first process of the namespace, to reap orphans.
  /usr/bin/env --ignore-environment "${settings[@]}" bash -euo pipefail -c "$2"
}

make_root() {
  need debootstrap
  mirror=${mirror:-$(debian_mirror)}
  say "making a Debian 12 root in $fresh"
  isolated debootstrap --variant=minbase bookworm "$fresh" ${mirror:+"$mirror"} >/dev/null ||
    die "debootstrap failed; --in keeps its log"
  apt_network_settings >"$fresh/etc/apt/apt.conf.d/99host"
  # Installing a package must start no service.
  printf '#!/bin/sh\nexit 101\n' >"$fresh/usr/sbin/policy-rc.d"
  chmod +x "$fresh/usr/sbin/policy-rc.d"
  for file in /etc/hosts /etc/pip.conf /usr/local/share/ca-certificates/*; do
    if [[ -f $file ]]; then copies+=("$file"); fi
  done
  touch "$fresh/.made"
}

if [[ ${1:-} == --enter ]]; then
  enter "${@:2}"
  exit
fi

checkout=$root fresh='' mirror='' copies=() commands=()
while (($# > 0)); do
  case $1 in
    --checkout) checkout=$(realpath -e -- "${2:?$1 needs a folder}") ;;
    --copy) copies+=("$(realpath -e --no-symlinks -- "${2:?$1 needs a file}")") ;;
    --mirror) mirror=${2:?$1 needs a URL} ;;
    --in) fresh=$(realpath --canonicalize-missing -- "${2:?$1 needs a folder}") ;;
    -h | --help)
      usage
      exit
      ;;
    -*)
      say "there is no option '$1'"
      usage >&2
      exit 2
      ;;
    *)
      commands+=("$1")
      shift
      continue
      ;;
  esac
  shift 2
done
((${#commands[@]} > 0)) || commands=("./x demo" "./x test")
((EUID == 0)) || die "only root can make a fresh root"
[[ -x $checkout/x && -e $checkout/.git ]] || die "$checkout is not a git checkout of rondo"

if [[ -z $fresh ]]; then
  # Not in /tmp, which may be in memory, or refuse devices.
  fresh=$(mktemp -d -p /var/tmp)
  trap 'rm -rf --one-file-system "$fresh"' EXIT
  chmod 755 "$fresh"
fi
if [[ ! -f $fresh/.made ]]; then
  [[ -z $(ls -A "$fresh" 2>/dev/null) ]] || die "$fresh is not empty, and is no root that this made"
  make_root
fi

for file in "${copies[@]}"; do install -D --mode "$(stat -L -c %a "$file")" "$file" "$fresh$file"; done
copy_checkout "$checkout" "$fresh/root/rondo"
shared=${RONDO_SHARED:-$(dirname "$checkout")/shared}
if [[ -d $shared ]]; then
  cp -RLT "$shared" "$fresh/root/shared"
else
  say "there is no $shared, so the tests that need it will be skipped"
fi

for command in "${commands[@]}"; do
  say "in the fresh root: $command"
  start=$SECONDS
  isolated "$script" --enter "$fresh" "$command" || die "failed in the fresh root: $command"
  say "passed in the fresh root, in $((SECONDS - start)) s: $command"
done
