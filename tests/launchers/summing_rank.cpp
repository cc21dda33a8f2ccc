// summing_rank STEP...: at each step, the ranks sum their numbers, from 1, and print the result as
// "RANK/SIZE SUM". The step `rondo` is a whole job, as is `idle`, which does nothing. `mpi` uses
// MPI, which then stays open until the program ends. `as-nobody` changes the user.
#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/rank.hpp>
#include <rondo/runtime/run.hpp>

#ifdef RONDO_TEST_MPI
#include <mpi.h>
#endif

#include <unistd.h>

#include <cstdio>
#include <optional>
#include <string>
#include <vector>

namespace {

rondo::Task<> sum(rondo::Rank& rank) {
  auto world = co_await rondo::Communicator::world(rank);
  std::vector<int> numbers(1, rank.id() + 1);
  co_await world.allreduce(numbers);
  std::printf("%d/%d %d\n", rank.id(), rank.size(), numbers[0]);
}

rondo::Task<> idle(rondo::Rank& /*rank*/) { co_return; }

#ifdef RONDO_TEST_MPI
struct Mpi {
  Mpi() { MPI_Init(nullptr, nullptr); }
  ~Mpi() { MPI_Finalize(); }

  static void sum() {
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int number = rank + 1;
    MPI_Allreduce(MPI_IN_PLACE, &number, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    std::printf("%d/%d %d\n", rank, size, number);
  }
};
#endif

}  // namespace

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
#ifdef RONDO_TEST_MPI
  std::optional<Mpi> mpi;
#endif
  for (const std::string& step : std::vector<std::string>(argv + 1, argv + argc)) {
#ifdef RONDO_TEST_MPI
    if (step == "mpi") {
      if (!mpi) mpi.emplace();
      Mpi::sum();
      continue;
    }
#endif
    if (step == "as-nobody") {
      if (::seteuid(65534) != 0) return 2;
      continue;
    }
    if (const int code = rondo::run(step == "idle" ? idle : sum)) return code;
  }
  return 0;
}
