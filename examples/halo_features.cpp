// Partitions a ring whose edges and features are spread over the ranks in no useful order. Each
// rank then fetches the features of the nodes that its edges lead to in other parts.
//
//   rondo run -n 3 halo_features
#include <rondo/partition/graph/graph.hpp>
#include <rondo/rondo.hpp>

#include <fmt/format.h>

namespace graph = rondo::graph;

rondo::Task<> app(rondo::Rank& rank) {
  constexpr graph::NodeId kNodes = 12;
  auto world = co_await rondo::Communicator::world(rank);
  std::vector<graph::NodeId> from;
  std::vector<graph::NodeId> to;
  std::vector<float> floats;
  for (graph::NodeId node = world.rank(); node < kNodes; node += world.size()) {
    from.push_back(node);
    to.push_back((node + 1) % kNodes);
    floats.push_back(static_cast<float>(node));
    floats.push_back(static_cast<float>(node * node));
  }
  std::vector<graph::NodeId> ids = from;

  graph::Input input;  // Whatever this rank has.
  graph::EdgeBatch edges{.sources = std::move(from), .destinations = std::move(to)};
  input.add(rondo::moved(edges));
  graph::Array features(std::move(floats), 2);  // Two to a row.
  graph::NodeBatch nodes{.ids = std::move(ids), .features = std::move(features)};
  input.add(rondo::moved(nodes));
  const graph::Part part = co_await graph::partition(world, std::move(input), {.csr = true});

  const auto halo = part.edges().csr->halo.values<graph::NodeId>();
  const graph::Array rows = co_await graph::fetch_features(world, part, halo);

  for (std::int64_t i = 0; i < rows.rows(); ++i) {
    const auto row = rows[i].values<float>();
    fmt::print("part {} needs node {}: {} {}\n", part.index, halo[i], row[0], row[1]);
  }
}

int main() { return rondo::run(app); }
