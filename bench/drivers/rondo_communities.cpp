// rondo_communities NODES EDGES FILE writes a graph with planted communities, as pairs of uint32. A
// fifth of its edges disregard them.
#include <rondo/partition/graph/generators.hpp>

#include <fstream>
#include <iostream>

int main(int argc, char** argv) {
  namespace graph = rondo::graph;
  if (argc != 4) {
    std::cerr << "usage: rondo_communities NODES EDGES FILE\n";
    return 2;
  }
  const graph::CommunityOptions options{std::stoll(argv[1]), std::stoll(argv[2]), 0.2};
  std::ofstream file(argv[3], std::ios::binary);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  const int shares = static_cast<int>(options.edges / 1'000'000 + 1);
  for (int share = 0; share < shares; ++share) {
    const graph::EdgeBatch edges = graph::communities(options, share, shares);
    const auto sources = edges.sources.values<graph::NodeId>();
    const auto destinations = edges.destinations.values<graph::NodeId>();
    std::vector<std::uint32_t> pairs;
    for (std::size_t edge = 0; edge < sources.size(); ++edge) {
      pairs.push_back(static_cast<std::uint32_t>(sources[edge]));
      pairs.push_back(static_cast<std::uint32_t>(destinations[edge]));
    }
    file.write(reinterpret_cast<const char*>(pairs.data()), std::ssize(pairs) * sizeof(pairs[0]));
  }
}
