# ./x test launchers: installs the launchers, and gives tests/launchers/real/run.sh namespaces to run
# them in, as they all listen on every address.
# shellcheck shell=bash disable=SC2154

need_slurm() {
  # Debian starts the daemons as it installs them, but only if this file exists. munge's has no port.
  if [[ -e /etc/slurm/slurm.conf ]]; then
    say "this machine has a Slurm configuration, so no Slurm package is added to it"
  elif ((EUID == 0)); then
    need slurmctld slurmd slurm-client munge
  fi
}

test_launchers() {
  needs_debian "test launchers"
  local name names=("$@") torch_python=${RONDO_PYTHON:-$root/.cache/torch/bin/python}
  (($# > 0)) || names=(openmpi mpich torchrun slurm)
  for name in "${names[@]}"; do
    case $name in
      openmpi | mpich | torchrun | slurm) ;;
      *) wrong_usage "there is no launcher '$name'" ;;
    esac
  done
  need "${build_packages[@]}" iproute2 libpmix-dev openmpi-bin mpich
  if [[ " ${names[*]} " == *" slurm "* ]]; then need_slurm; fi
  if [[ " ${names[*]} " == *" torchrun "* ]] && ! command -v "$torch_python" >/dev/null; then
    torch_tools
  fi
  configure release
  build release rondo pagerank

  local isolated=(unshare --net --mount --uts --ipc --pid --fork --kill-child --mount-proc)
  ((EUID == 0)) || isolated+=(--map-root-user)
  if ! "${isolated[@]}" ip link add type veth; then
    echo "SKIPPED: ${names[*]}: this machine does not let this user make namespaces and veth links"
    return
  fi
  # No variable of a launcher that may be around this script gets in.
  exec "${isolated[@]}" env --ignore-environment HOME="$HOME" \
    PATH="$root/build/release/bin:$PATH:/usr/sbin:/sbin" TORCH_PYTHON="$torch_python" \
    "$root/tests/launchers/real/run.sh" "${names[@]}"
}
