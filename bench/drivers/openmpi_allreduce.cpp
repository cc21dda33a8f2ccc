// mpirun -n RANKS openmpi_allreduce BYTES...
#include <mpi.h>

#include "allreduce_timing.hpp"

namespace {

struct Mpi {
  int rank = 0;
  int size = 0;

  static void barrier() { MPI_Barrier(MPI_COMM_WORLD); }
  static double slowest(double seconds) {
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
  }
  static auto prepare(std::vector<float>& values) {
    return [data = values.data(), count = static_cast<int>(values.size())] {
      MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    };
  }
};

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Mpi mpi;
  MPI_Comm_rank(MPI_COMM_WORLD, &mpi.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &mpi.size);
  for (const std::string& bytes : std::vector<std::string>(argv + 1, argv + argc)) {
    time_allreduce(mpi, std::stoull(bytes));
  }
  MPI_Finalize();
}
