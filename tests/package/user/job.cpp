// Partitions the edge list that it is given, and adds up what the ranks then hold.
#include <rondo/partition/graph/graph.hpp>
#include <rondo/rondo.hpp>

#include <iostream>
#include <numeric>
#include <vector>

namespace {

namespace graph = rondo::graph;

rondo::Task<> app(rondo::Rank& rank, const std::string& file) {
  auto world = co_await rondo::Communicator::world(rank);
  graph::Input input;
  const graph::EdgeFiles files{.paths = {file}};
  input.add_files(files);
  const graph::Part part = co_await graph::partition(world, std::move(input));

  const auto ends = part.edges().destinations();
  std::vector<std::int64_t> sums = {1, std::ssize(ends),
                                    std::accumulate(ends.begin(), ends.end(), std::int64_t{0})};
  co_await world.allreduce(sums);
  if (world.rank() != 0) co_return;
  std::cout << sums[0] << " ranks hold " << sums[1] << " edges, whose ends add up to " << sums[2]
            << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::string file = argv[1];
  return rondo::run([&](rondo::Rank& rank) { return app(rank, file); });
}
