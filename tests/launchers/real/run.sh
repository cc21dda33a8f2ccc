#!/usr/bin/env bash
# run.sh LAUNCHERS: runs pagerank under each. `./x test launchers` starts it, in new namespaces.
set -euo pipefail

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../../.." && pwd)
source "$root/tests/launchers/real/nodes.sh"
source "$root/tests/launchers/real/slurm.sh"
source "$root/tests/launchers/real/checks.sh"

job=(pagerank edges.txt)
one_node='4 ranks on 1 node' two_nodes='4 ranks on 2 nodes' alone='1 rank on 1 node'
# Without PMIx, a job on two nodes needs one.
secret=RONDO_SECRET=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
export RONDO_TIMEOUT=30 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

try_openmpi() {
  local mpirun=(mpirun.openmpi --oversubscribe --bind-to none)
  starts "Open MPI" "${mpirun[@]}" -n 1 true || return 0
  forms "$one_node" "Open MPI" "${mpirun[@]}" -n 4 "${job[@]}"
  forms "$two_nodes" "Open MPI on two nodes" \
    "${mpirun[@]}" --mca plm_rsh_agent "$state/rsh" --host node1:2,node2:2 "${job[@]}"
}

try_mpich() {
  local spread=(mpirun.mpich -launcher rsh -launcher-exec "$state/rsh" -hosts "node1:2,node2:2" -n 4)
  starts MPICH mpirun.mpich -n 1 true || return 0
  forms "$one_node" "MPICH" mpirun.mpich -n 4 "${job[@]}"
  forms "$two_nodes" "MPICH on two nodes" \
    env "$secret" RONDO_RENDEZVOUS=node1:7400 "${spread[@]}" "${job[@]}"
  refuses "set RONDO_RENDEZVOUS" "MPICH on two nodes, with no address" "${spread[@]}" "${job[@]}"
  refuses "leave out mpiexec's -pmi-port" "MPICH with -pmi-port" \
    mpirun.mpich -pmi-port -n 4 "${job[@]}"
  refuses "unset RONDO_RANK" "MPICH inside a job of one" \
    rondo run -n 1 mpirun.mpich -n 4 "${job[@]}"
}

try_torchrun() {
  local torchrun=("$TORCH_PYTHON" -B -m torch.distributed.run --no-python) agent
  starts torchrun "${torchrun[@]}" true || return 0
  forms "$one_node" "torchrun" "${torchrun[@]}" --nproc-per-node 4 "${job[@]}"
  agent=("${torchrun[@]}" --nnodes 2 --nproc-per-node 2 --master-addr node1 --node-rank)
  forms "$two_nodes" "torchrun on two nodes" env "$secret" bash -c \
    "./rsh node2 ${agent[*]@Q} 1 ${job[*]} & ${agent[*]@Q} 0 ${job[*]} && wait \$!"
}

try_srun() {
  local mpi
  for mpi in none pmi2; do
    forms "$one_node" "srun --mpi=$mpi" srun --mpi=$mpi -N 1 -n 4 "${job[@]}"
    forms "$two_nodes" "srun --mpi=$mpi on two nodes" \
      env "$secret" srun --mpi=$mpi -N 2 -n 4 "${job[@]}"
  done
  forms "$two_nodes" "srun with task 0 on the second node" \
    env "$secret" srun -n 4 -m arbitrary -w node2,node1,node2,node1 "${job[@]}"
  refuses RONDO_SECRET "srun on two nodes, with no secret" srun -N 2 -n 4 "${job[@]}"
  starts "srun --mpi=pmix" srun --mpi=pmix -N 2 true || return 0
  forms "$one_node" "srun --mpi=pmix" srun --mpi=pmix -N 1 -n 4 "${job[@]}"
  forms "$two_nodes" "srun --mpi=pmix on two nodes" srun --mpi=pmix -N 2 -n 4 "${job[@]}"
  forms "$alone" "a command in srun --mpi=pmix --pty bash" \
    ./terminal "srun --mpi=pmix -n 4 --pty bash" "${job[*]}"
  forms "$one_node" "MPICH in an allocation whose steps have PMIx" \
    env SLURM_MPI_TYPE=pmix salloc -N 1 -n 4 mpirun.mpich -n 4 "${job[@]}"
}

try_slurm_shells() {
  local pty="srun -N 1 -n 4 --pty"
  forms "$alone" "a command in salloc's shell" ./terminal "salloc -n 4" "${job[*]}"
  forms "$alone" "a command in srun --pty bash" ./terminal "$pty bash" "${job[*]}"
  forms "$alone" "a command in srun --mpi=pmi2 --pty bash" ./terminal "$pty --mpi=pmi2 bash" "${job[*]}"
  # timeout leaves the task's process group, as a shell's command does.
  forms "$one_node" "srun --overlap in srun --pty bash" \
    ./terminal "$pty bash" "srun --overlap sh -c 'timeout 60 ${job[*]} && true'"
  forms "$one_node" "srun --pty of the program" ./terminal "$pty ${job[*]}"
  forms "$one_node" "srun --pty of a script" ./terminal "$pty sh -c '${job[*]} && true'"
}

try_sbatch() {
  # shellcheck disable=SC2016
  local sbatch=(bash -c 'sbatch --wait --output batch "$@"; code=$?; cat batch; exit $code' sbatch)
  forms "8 ranks on 2 nodes" "sbatch of examples/cluster/pagerank.sbatch" \
    "${sbatch[@]}" "$root/examples/cluster/pagerank.sbatch" edges.txt
  forms "$alone" "a command in a batch script" "${sbatch[@]}" -N 2 -n 4 --wrap "${job[*]}"
}

try_slurm() {
  if ! start_slurm; then
    skip "Slurm, which needs root, does not start on this machine"
    tail -n 5 "$state"/*.log || true
    return
  fi
  starts Slurm srun -N 2 true || return 0
  try_srun
  try_slurm_shells
  try_sbatch
}

if (($$ != 1)); then
  echo "run.sh changes mounts and addresses, so only ./x test launchers may start it" >&2
  exit 2
fi
# The first process of a namespace ignores the signals that it does not catch.
trap 'exit 130' INT TERM
make_nodes
cd "$state"
cp "$root"/tests/launchers/real/terminal.sh terminal
make_expected
for launcher; do "try_$launcher"; done
summarize
