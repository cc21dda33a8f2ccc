// The round trip of eight bytes between two ranks.
#include <mpi.h>

#include <cstdint>

#include "actor_timing.hpp"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  bench::Batches batches;
  bool right = true;
  while (batches.more()) {
    std::int64_t count = 0;
    batches.start();
    for (int i = 0; i < bench::kRoundTrips; ++i) {
      if (rank == 0) MPI_Send(&count, 1, MPI_INT64_T, 1, 0, MPI_COMM_WORLD);
      MPI_Recv(&count, 1, MPI_INT64_T, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      if (rank == 1) MPI_Send(&++count, 1, MPI_INT64_T, 0, 0, MPI_COMM_WORLD);
    }
    batches.stop();
    right = right && count == bench::kRoundTrips;
  }
  if (rank == 0) bench::report(batches.median_ns_each(bench::kRoundTrips));
  MPI_Finalize();
  return right ? 0 : 1;
}
