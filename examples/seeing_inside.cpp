// A job to look into. With the argument "hang", its last rank never reaches the allreduce.
//
//   RONDO_TRACE=trace.json rondo run -n 3 seeing_inside    a timeline for Perfetto
//   RONDO_LOG=debug rondo run -n 3 seeing_inside           links as they come and go
//   rondo run -n 3 --timeout 2 seeing_inside hang          who waits for what
#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/runtime.hpp>

#include <fmt/format.h>

#include <string_view>

using namespace std::chrono_literals;

struct Bake {
  int loaves;
};

struct Oven {
  static rondo::Task<int> handle(Bake bake) {
    co_await rondo::this_rank().sleep(bake.loaves * 1ms);
    co_return bake.loaves;
  }
};

rondo::Task<> bakery(rondo::Rank& rank, bool hang) {
  const auto world = co_await rondo::Communicator::world(rank);
  const auto oven = rank.spawn<Oven>({.name = "oven"});
  int loaves = co_await oven.ask(Bake{rank.id() + 1});
  if (hang && rank.id() == rank.size() - 1) co_await rank.lookup<Oven>(0, "spare oven");
  co_await world.allreduce(rondo::one(loaves));
  if (rank.id() == 0) fmt::print("{} loaves\n", loaves);
}

int main(int argc, char** argv) {
  const bool hang = argc > 1 && std::string_view(argv[1]) == "hang";
  return rondo::run([hang](rondo::Rank& rank) { return bakery(rank, hang); });
}
