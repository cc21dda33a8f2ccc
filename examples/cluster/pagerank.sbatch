#!/bin/bash
# sbatch pagerank.sbatch EDGES
#SBATCH --job-name=pagerank
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --time=00:30:00
set -euo pipefail

# `srun --mpi=pmix` makes its own secret. A plain step on several nodes needs this one, which
# reaches the ranks in their environment and so shows on no command line.
RONDO_SECRET=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
export RONDO_SECRET

srun rondo topology
srun --kill-on-bad-exit=1 pagerank "$@"
