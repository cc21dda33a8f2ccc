// Partitions a graph with communities, and samples mini-batches around each rank's own nodes. The
// ranks take different numbers of them, and never wait for one another.
//
//   rondo run -n 3 sample_neighbors
#include <rondo/partition/graph/graph.hpp>
#include <rondo/rondo.hpp>

#include <fmt/format.h>

#include <numeric>

namespace graph = rondo::graph;

rondo::Task<> app(rondo::Rank& rank) {
  auto world = co_await rondo::Communicator::world(rank);
  graph::Input input;
  graph::EdgeBatch edges =
      graph::communities({.nodes = 3000, .edges = 60'000}, world.rank(), world.size());
  input.add(rondo::moved(edges));
  const graph::Part part = co_await graph::partition(
      world, std::move(input),
      {.by = graph::End::destination, .method = graph::Method::mincut, .csr = true});

  const auto service = co_await graph::GraphService::start(world, part);
  const graph::NeighborSampler sampler(service, {.fanouts = {15, 10}});
  std::vector<graph::NodeId> seeds(32);
  for (int step = 0; step <= world.rank(); ++step) {
    std::iota(seeds.begin(), seeds.end(), part.nodes().book.begin(part.index) + 32L * step);
    const graph::Subgraph batch = co_await sampler.sample(seeds, step);
    fmt::print("rank {} has {} nodes and {} edges\n", world.rank(), batch.nodes().nodes.rows(),
               batch.edges().edges.rows());
  }
  co_await service.close();  // Serves until no rank needs it.
}

int main() { return rondo::run(app); }
