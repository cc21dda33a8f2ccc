#include <rondo/rondo.hpp>

#include <cstdio>
#include <vector>

rondo::Task<> app(rondo::Rank& rank) {
  auto world = co_await rondo::Communicator::world(rank);
  std::vector<float> values(1000, 1.0F);
  co_await world.allreduce(values);
  std::printf("rank %d of %d has %g\n", rank.id(), rank.size(), values[0]);
}

int main() { return rondo::run(app); }
