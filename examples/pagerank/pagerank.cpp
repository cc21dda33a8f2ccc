// Ranks the nodes of a graph, on as many processes as it is started on:
//
//   rondo run -n 4 pagerank [EDGES [ITERATIONS [TOP]]]
//
// EDGES is an edge list, a Matrix Market file or a .npy. Without it, the ranks make up a graph
// with communities. It is cut in both ways, to show what a small cut saves.
#include <rondo/partition/graph/graph.hpp>
#include <rondo/rondo.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <iostream>
#include <numeric>

#include "halo.hpp"

namespace graph = rondo::graph;
using graph::NodeId;

struct Job {
  std::string file;
  int iterations = 100;
  int top = 10;
};

// Each rank has the edges that lead to its own nodes, and gives their scores. All it needs from
// others is what each node of its halo passes along an edge.
rondo::Task<std::vector<double>> pagerank(rondo::Communicator world, const graph::Part& part,
                                          Halo& halo, int iterations) {
  constexpr double kDamping = 0.85;
  const auto nodes = static_cast<double>(part.nodes().book.total());
  const auto starts = part.edges().csr->indptr.values<std::int64_t>();
  const auto sources = part.edges().csr->indices.values<std::int64_t>();

  std::vector<double> degree(halo.own() + halo.size());
  for (const std::int64_t source : sources) ++degree[source];
  co_await halo.add_to_owners(degree);

  std::vector<double> score(halo.own(), 1 / nodes);
  std::vector<double> passed(degree.size());
  for (int iteration = 0; iteration < iterations; ++iteration) {
    double stranded = 0;  // The score of nodes with no way out, which is shared among all.
    for (std::size_t node = 0; node < score.size(); ++node) {
      if (degree[node] == 0) stranded += score[node];
      passed[node] = score[node] / std::max(degree[node], 1.0);
    }
    co_await world.allreduce(rondo::one(stranded));
    co_await halo.fetch(passed);

    for (std::size_t node = 0; node < score.size(); ++node) {
      double sum = stranded / nodes;
      for (auto edge = starts[node]; edge < starts[node + 1]; ++edge) sum += passed[sources[edge]];
      score[node] = (1 - kDamping) / nodes + kDamping * sum;
    }
  }
  co_return score;
}

// The places of the highest scores, in order.
std::vector<NodeId> highest(const std::vector<double>& score, std::size_t count) {
  std::vector<NodeId> places(score.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, std::greater(), [&](NodeId place) { return score[place]; });
  places.resize(std::min(count, places.size()));
  return places;
}

// A line for each of the best nodes of all ranks.
rondo::Task<std::string> list_top(rondo::Communicator world, const graph::Part& part,
                                  const std::vector<double>& score, std::size_t count) {
  std::vector<NodeId> own_ids = highest(score, count);
  std::vector<double> own_scores;
  for (NodeId& id : own_ids) {
    own_scores.push_back(score[id]);
    id += part.nodes().book.begin(part.index);
  }
  std::vector<std::size_t> counts;
  for (int k = 0; k < world.size(); ++k) {
    counts.push_back(std::min<std::size_t>(count, part.nodes().book.size(k)));
  }
  std::vector<NodeId> ids(std::reduce(counts.begin(), counts.end()));
  std::vector<double> scores(ids.size());
  co_await world.allgather(own_ids, ids, counts);
  co_await world.allgather(own_scores, scores, counts);
  const std::vector<std::string> names = co_await graph::fetch_names(world, part, ids);
  std::string lines;
  for (const NodeId i : highest(scores, count)) {
    lines += fmt::format("  {:<20} {:.6f}\n", names[i], scores[i]);
  }
  co_return lines;
}

graph::Input input_of(const Job& job, const rondo::Communicator& world) {
  graph::Input input;
  if (job.file.empty()) {
    const graph::CommunityOptions made_up;
    input.set_num_nodes(made_up.nodes);
    graph::EdgeBatch edges = graph::communities(made_up, world.rank(), world.size());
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

  std::string table = fmt::format("  {:<8} {:>10} {:>18} {:>13} {:>10}\n", "method", "edges cut",
                                  "bytes a round", "partitioning", "PageRank");
  for (const bool mincut : {false, true}) {
    const graph::PartitionOptions options{
        .by = graph::End::destination,
        .method = mincut ? graph::Method::mincut : graph::Method::ranges,
        .csr = true,
        .log = mincut ? &std::cerr : nullptr};
    graph::Input input = input_of(job, world);
    const rondo::Duration started = rank.now();
    auto result = co_await rondo::attempt(graph::partition(world, std::move(input), options));
    // Bad input gives all ranks the same error, and one report of it is enough.
    if (!result && result.error().operation() == graph::kOperation && !speaks) co_return;
    const graph::Part& part = result.value();

    const rondo::Duration partitioned = rank.now();
    Halo halo(world, part);
    co_await halo.connect();
    const std::vector<double> score = co_await pagerank(world, part, halo, job.iterations);
    const std::chrono::duration<double> ranking = rank.now() - partitioned;
    const std::chrono::duration<double> partitioning = partitioned - started;

    const auto sources = part.edges().csr->indices.values<std::int64_t>();
    std::int64_t cut = std::ranges::count_if(sources, [&](auto at) { return at >= halo.own(); });
    std::size_t bytes = halo.bytes_sent() / std::max(job.iterations, 1);
    co_await world.allreduce(rondo::one(cut));
    co_await world.allreduce(rondo::one(bytes));
    const std::int64_t edges = part.edges().book.total();
    table += fmt::format("  {:<8} {:>9.1f}% {:>18} {:>11.3f} s {:>8.3f} s\n",
                         mincut ? "mincut" : "ranges", 100.0 * cut / std::max(edges, 1L), bytes,
                         partitioning.count(), ranking.count());
    if (!mincut) continue;

    const std::string top = co_await list_top(world, part, score, job.top);
    if (!speaks) co_return;
    fmt::print("\n{}: {} nodes, {} edges\n", job.file.empty() ? "Made-up communities" : job.file,
               part.nodes().book.total(), edges);
    fmt::print("\nTop nodes after {} iterations:\n{}\nIn {} part{}:\n{}", job.iterations, top,
               world.size(), world.size() == 1 ? "" : "s", table);
  }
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
