// mpirun -n RANKS DRIVER OPERATION BATCHES BATCH_MS BYTES...
//
// Built against each MPI. Sizes, roots and what is in place are as in `rondo bench`.
#include <mpi.h>

#include "collective_timing.hpp"

namespace {

struct Mpi {
  int rank = 0;
  int size = 0;

  static void barrier() { MPI_Barrier(MPI_COMM_WORLD); }
  static double slowest(double seconds) {
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
  }
};

void measure(const Mpi& mpi, const std::string& operation, const Method& method,
             std::size_t bytes) {
  const int count = static_cast<int>(bytes / sizeof(float));
  const int part = (count + mpi.size - 1) / mpi.size;
  const int parts = part * mpi.size;
  const int sum = mpi.size * (mpi.size + 1) / 2;
  std::vector<float> input;
  std::vector<float> output;

  // Each rank gives its number plus one. EXPECTED is the result's value, or 0 for each rank's own
  // in its part. With no output, the result is in the input.
  const auto run = [&](int input_count, int output_count, int expected, auto call) {
    input.assign(input_count, static_cast<float>(mpi.rank + 1));
    output.assign(output_count, 0.0F);
    call();
    if (expected != 0) expect_all(output.empty() ? input : output, expected);
    for (std::size_t from = 0; expected == 0 && from * part < output.size(); ++from) {
      expect_all(std::span(output).subspan(from * part, part), static_cast<int>(from) + 1);
    }
    std::ranges::fill(input, 0.0F);
    time_calls(mpi, method, bytes, call);
  };

  if (operation == "allreduce") {
    run(count, 0, sum, [&] {
      MPI_Allreduce(MPI_IN_PLACE, input.data(), count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    });
  } else if (operation == "broadcast") {
    int root = 0;
    run(count, 0, 1, [&] {
      MPI_Bcast(input.data(), count, MPI_FLOAT, root, MPI_COMM_WORLD);
      root = root + 1 == mpi.size ? 0 : root + 1;
    });
  } else if (operation == "allgather") {
    run(part, parts, 0, [&] {
      MPI_Allgather(input.data(), part, MPI_FLOAT, output.data(), part, MPI_FLOAT, MPI_COMM_WORLD);
    });
  } else if (operation == "reduce_scatter") {
    run(parts, part, sum, [&] {
      MPI_Reduce_scatter_block(input.data(), output.data(), part, MPI_FLOAT, MPI_SUM,
                               MPI_COMM_WORLD);
    });
  } else if (operation == "alltoall") {
    run(parts, parts, 0, [&] {
      MPI_Alltoall(input.data(), part, MPI_FLOAT, output.data(), part, MPI_FLOAT, MPI_COMM_WORLD);
    });
  } else if (operation == "barrier") {
    time_calls(mpi, method, bytes, [] { Mpi::barrier(); });
  } else {
    throw std::invalid_argument("there is no operation " + operation);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() < 4) {
    std::fprintf(stderr, "usage: mpirun -n RANKS %s OPERATION BATCHES BATCH_MS BYTES...\n", *argv);
    return 2;
  }
  const Method method({arguments.begin() + 1, arguments.end()});
  MPI_Init(&argc, &argv);
  Mpi mpi;
  MPI_Comm_rank(MPI_COMM_WORLD, &mpi.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &mpi.size);
  for (const std::size_t bytes : method.sizes) measure(mpi, arguments[0], method, bytes);
  MPI_Finalize();
}
