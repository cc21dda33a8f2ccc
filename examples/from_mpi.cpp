// Collectives from a plain main(), as an MPI program makes them. It integrates 4 / (1 + x^2).
//
//   rondo run -n 4 from_mpi    or    mpirun -n 4 from_mpi
#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/background_rank.hpp>

#include <cstdio>

int main() {
  rondo::BackgroundRank rank;                                // MPI_Init
  const auto world = rank.wait(rondo::Communicator::world);  // MPI_COMM_WORLD

  int steps = world.rank() == 0 ? 1000 : 0;
  rank.wait(world.broadcast(rondo::one(steps), 0));  // MPI_Bcast

  double pi = 0;
  for (int step = world.rank(); step < steps; step += world.size()) {
    const double x = (step + 0.5) / steps;
    pi += 4 / (1 + x * x) / steps;
  }
  rondo::Pending<> sum = rank.start(world.allreduce(rondo::one(pi)));  // MPI_Iallreduce
  sum.get();                                                           // MPI_Wait

  if (world.rank() == 0) std::printf("pi is about %.5f\n", pi);
  rank.finish();  // MPI_Finalize
}
