// The shortest job that needs every rank.
#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/rank.hpp>
#include <rondo/runtime/run.hpp>

#include <stdexcept>

int main() {
  return rondo::run([](rondo::Rank& rank) -> rondo::Task<> {
    const auto world = co_await rondo::Communicator::world(rank);
    int count = 1;
    co_await world.allreduce(std::span(&count, 1));
    if (count != rank.size()) throw std::runtime_error("the sum is wrong");
  });
}
