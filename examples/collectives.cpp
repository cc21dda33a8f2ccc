// Reductions, a smaller group, messages, and an allreduce that outlasts the loss of a rank.
//
//   rondo run -n 4 collectives
//   rondo run -n 4 --keep-going collectives kill    rank 3 kills itself before the last call
#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/runtime.hpp>

#include <fmt/format.h>

#include <csignal>
#include <vector>

rondo::Task<> tour(rondo::Rank& rank) {
  const auto world = co_await rondo::Communicator::world(rank);
  std::vector<float> gradients(1000, static_cast<float>(world.rank()));
  co_await world.allreduce(gradients, rondo::average);
  int highest = world.rank();
  co_await world.allreduce(rondo::one(highest), rondo::max);

  const auto half = co_await world.split(world.rank() % 2);
  std::vector<int> ids(half.size());
  const int id = rank.id();
  co_await half.allgather(rondo::one(id), ids);

  int neighbour = -1;
  const int right = (world.rank() + 1) % world.size();
  co_await rondo::when_all(world.send(rondo::one(id), right),
                           world.receive(rondo::one(neighbour), rondo::any_rank));
  if (id != 0) co_return;
  fmt::print("average {}, highest {}, last even rank {}, left neighbour {}\n", gradients[0],
             highest, ids.back(), neighbour);
}

rondo::Task<> app(rondo::Rank& rank, bool kills) {
  co_await tour(rank);
  auto group = co_await rondo::Communicator::world(rank);
  // Unlike a barrier, this cannot fail on a slow rank when a quick one goes on and dies.
  co_await group.agree(0);
  if (kills && rank.id() == 3) std::raise(SIGKILL);

  const std::vector<int> input{1};
  std::vector<int> output{0};
  for (;;) {
    const rondo::Result<> result = co_await rondo::attempt(group.allreduce(input, output));
    if (!result && result.error().code() != rondo::Code::rank_lost) throw result.error();
    if (co_await group.agree(result ? 1 : 0) == 1) break;  // It completed everywhere.
    group = co_await group.shrink();
  }
  if (group.rank() == 0) fmt::print("{} ranks were counted\n", output[0]);
}

int main(int argc, char** argv) {
  const bool kills = argc > 1 && std::string_view(argv[1]) == "kill";
  return rondo::run([=](rondo::Rank& rank) { return app(rank, kills); });
}
