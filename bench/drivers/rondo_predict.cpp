// rondo_predict ALGORITHM BYTES RANKS: prints the microseconds that an allreduce takes in
// simulation, with up to eight ranks on each of at least two nodes.
#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/runtime.hpp>

#include <fmt/core.h>

using namespace std::chrono_literals;

namespace {

rondo::Algorithm algorithm_named(const std::string& name) {
  for (int i = 0; i <= static_cast<int>(rondo::Algorithm::pairwise); ++i) {
    const auto algorithm = static_cast<rondo::Algorithm>(i);
    if (name == to_string(algorithm)) return algorithm;
  }
  throw std::invalid_argument("there is no algorithm " + name);
}

rondo::Duration predict(rondo::Algorithm algorithm, std::size_t bytes, int ranks) {
  rondo::SimOptions options{.ranks = ranks, .jitter = false};
  for (int rank = 0; rank < ranks; ++rank) options.nodes.push_back(rank / std::min(8, ranks / 2));
  // The simulator charges a shared region no time for its bytes, so a link must not pay either.
  options.within_node.bytes_per_second = 1e18;
  std::vector<float> zeros(bytes / sizeof(float));  // All ranks can share it, as they sum to zero.
  rondo::Duration longest{};
  rondo::simulate(options, [&](rondo::Rank& rank) -> rondo::Task<> {
    const auto world = (co_await rondo::Communicator::world(rank)).with_algorithm(algorithm);
    co_await world.allreduce(zeros);  // Opens the links.
    co_await rank.sleep(1s - rank.now());
    co_await world.allreduce(zeros);
    longest = std::max<rondo::Duration>(longest, rank.now() - 1s);
    co_await rank.sleep(1s);  // So that no goodbye competes with a slower rank's call.
  });
  return longest;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: rondo_predict ALGORITHM BYTES RANKS");
  const auto time = predict(algorithm_named(argv[1]), std::stoull(argv[2]), std::stoi(argv[3]));
  fmt::print("{}\n", time / 1.0us);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
