// Ranks the nodes of a graph, on as many processes as it is started on:
//
//   rondo run -n 4 pagerank [EDGES [ITERATIONS [TOP]]]
//
// EDGES is an edge list, a Matrix Market file or a .npy. Without it, the ranks make up a graph.
#include <rondo/partition/graph/graph.hpp>
#include <rondo/rondo.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <iostream>
#include <numeric>

namespace graph = rondo::graph;
using graph::NodeId;

struct Job {
  std::string file;
  int iterations = 100;
  int top = 10;
};

// Each rank has the edges that leave its own nodes. It passes their scores along those edges, and
// one allreduce adds up what all ranks passed to each node.
rondo::Task<std::vector<double>> pagerank(rondo::Communicator world, const graph::Part& part,
                                          int iterations) {
  constexpr double kDamping = 0.85;
  const NodeId nodes = part.nodes().book.total();
  const auto sources = part.edges().sources();
  const auto destinations = part.edges().destinations();

  std::vector<double> degree(nodes);
  for (const NodeId source : sources) ++degree[source];
  co_await world.allreduce(degree);

  std::vector<double> score(nodes, 1.0 / nodes);
  std::vector<double> passed(nodes);
  for (int iteration = 0; iteration < iterations; ++iteration) {
    double stranded = 0;  // The score of nodes with no way out, which is shared among all.
    for (NodeId node = 0; node < nodes; ++node) {
      if (degree[node] == 0) stranded += score[node];
      score[node] /= std::max(degree[node], 1.0);
    }
    std::fill(passed.begin(), passed.end(), 0.0);
    for (std::size_t e = 0; e < sources.size(); ++e) passed[destinations[e]] += score[sources[e]];
    co_await world.allreduce(passed);

    const double for_all = (1 - kDamping + kDamping * stranded) / nodes;
    for (NodeId node = 0; node < nodes; ++node) score[node] = for_all + kDamping * passed[node];
  }
  co_return score;
}

std::vector<NodeId> highest(const std::vector<double>& score, std::size_t count) {
  std::vector<NodeId> nodes(score.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  count = std::min(count, nodes.size());
  std::partial_sort(nodes.begin(), nodes.begin() + count, nodes.end(), [&](NodeId a, NodeId b) {
    return score[a] != score[b] ? score[a] > score[b] : a < b;
  });
  nodes.resize(count);
  return nodes;
}

graph::Input input_of(const Job& job, const rondo::Communicator& world) {
  graph::Input input;
  if (job.file.empty()) {
    const graph::RmatOptions made_up;
    input.set_num_nodes(NodeId{1} << made_up.scale);
    graph::EdgeBatch edges = graph::rmat(made_up, world.rank(), world.size());
    input.add(rondo::moved(edges));
  } else {
    // Weights and any other columns play no part here.
    const graph::EdgeFiles files{.paths = {job.file}, .feature_columns = graph::Columns()};
    input.add_files(files);
  }
  return input;
}

// Every rank runs this.
rondo::Task<> app(rondo::Rank& rank, const Job& job) {
  auto world = co_await rondo::Communicator::world(rank);
  const bool speaks = world.rank() == 0;
  if (speaks) std::cout << to_string(world.topology()) << std::flush;

  const rondo::Duration started = rank.now();
  graph::Input input = input_of(job, world);
  auto result =
      co_await rondo::attempt(graph::partition(world, std::move(input), {.log = &std::cerr}));
  // Bad input gives all ranks the same error, and one report of it is enough.
  if (!result && result.error().operation() == graph::kOperation && !speaks) co_return;
  const graph::Part& part = result.value();

  const rondo::Duration partitioned = rank.now();
  const std::vector<double> score = co_await pagerank(world, part, job.iterations);
  const rondo::Duration ranked = rank.now();

  const std::vector<NodeId> top = highest(score, job.top);
  const std::vector<std::string> names = co_await graph::fetch_names(world, part, top);
  if (!speaks) co_return;

  fmt::print("\n{}: {} nodes, {} edges\n", job.file.empty() ? "R-MAT graph" : job.file,
             part.nodes().book.total(), part.edges().book.total());
  for (int k = 0; k < world.size(); ++k) {
    fmt::print("  rank {}: {} nodes, {} edges\n", k, part.nodes().book.size(k),
               part.edges().book.size(k));
  }
  fmt::print("\nTop nodes after {} iterations:\n", job.iterations);
  for (std::size_t i = 0; i < top.size(); ++i)
    fmt::print("  {:<20} {:.6f}\n", names[i], score[top[i]]);

  const auto show = [](const char* step, rondo::Duration time) {
    fmt::print("  {:<20} {:.3f} s\n", step, std::chrono::duration<double>(time).count());
  };
  const graph::Timings& timings = part.timings;
  fmt::print("\nWhere the time went:\n");
  show(job.file.empty() ? "making edges" : "reading edges",
       partitioned - started - timings.numbering - timings.placing);
  show("numbering nodes", timings.numbering);
  show("sending to owners", timings.placing);
  show("PageRank", ranked - partitioned);
}

bool parse_count(std::string_view word, int& count) {
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), count);
  return error == std::errc() && end == word.data() + word.size() && count >= 0;
}

int main(int argc, char** argv) {
  Job job{.file = argc > 1 ? argv[1] : ""};
  if (argc > 4 || job.file.starts_with('-') ||
      (argc > 2 && !parse_count(argv[2], job.iterations)) ||
      (argc > 3 && !parse_count(argv[3], job.top))) {
    std::cerr << "usage: pagerank [EDGES [ITERATIONS [TOP]]]\n";
    return 2;
  }
  return rondo::run([&](rondo::Rank& rank) { return app(rank, job); });
}
