#include <rondo/partition/graph/generators.hpp>

#include <numeric>
#include <random>

#include "jobs.hpp"
#include "support/catch.hpp"
#include "support/temporary_folder.hpp"

using namespace rondo::test;
using rondo::graph::EdgeBatch;
using rondo::graph::End;
using rondo::graph::Input;

namespace {

/// A skewed graph, with one of five styles of name.
NamedEdges random_edges(std::mt19937_64& random, std::size_t count, std::uint64_t style) {
  const std::uint64_t nodes = 1 + random() % (count + 1);
  const auto name = [&]() -> std::string {
    const std::uint64_t node = random() % (1 + random() % nodes);
    const std::uint64_t hashed = node * 0x9E3779B97F4A7C15;
    switch (style % 5) {
      case 0: return std::to_string(node);
      case 1: return std::to_string(static_cast<std::int64_t>(node * 7) - 100);
      case 2: return std::to_string(static_cast<std::int64_t>(hashed));
      case 3: return std::to_string(hashed);
      default: return (node % 3 == 0 ? "é" : "n") + std::to_string(hashed >> node % 64) + "x";
    }
  };
  NamedEdges edges(count);
  for (auto& edge : edges) edge = {name(), name()};
  return edges;
}

NamedEdges named(const EdgeBatch& edges) {
  const auto destinations = edges.destinations.values<std::int64_t>();
  NamedEdges result;
  for (const std::int64_t source : edges.sources.values<std::int64_t>()) {
    result.emplace_back(std::to_string(source), std::to_string(destinations[result.size()]));
  }
  return result;
}

Input among(std::int64_t nodes, std::vector<int> sources, std::vector<int> destinations) {
  Input input = Input::edges(std::move(sources), std::move(destinations));
  input.set_num_nodes(nodes);
  return input;
}

}  // namespace

TEST_CASE("parts match a serial partitioning, whatever the names, ranks, sizes and schedule") {
  const auto seed = GENERATE(range(0U, 100U));
  std::mt19937_64 random(seed);
  const NamedEdges edges = random_edges(random, 1 + random() % 400, seed);
  const bool by_destination = random() % 2 == 0;
  const Setting setting{.ranks = 1 + static_cast<int>(random() % 9),
                        .seed = seed,
                        .options = {.by = by_destination ? End::destination : End::source,
                                    .chunk_bytes = random() % 200,
                                    .name_cache_bytes = std::size_t{1} << random() % 20}};
  INFO("seed " << seed);

  const Outcome outcome = partition_text(as_text(edges, " "), setting);
  const PlainParts expected = partition_serially(edges, setting.ranks, by_destination);
  REQUIRE(outcome.parts == expected);
  std::int64_t nodes = 0;
  std::int64_t placed = 0;
  for (int part = 0; part < setting.ranks; ++part) {
    CHECK(outcome.node_bounds[part] == (nodes += std::ssize(expected[part].names)));
    CHECK(outcome.edge_bounds[part] == (placed += std::ssize(expected[part].sources)));
  }
}

TEST_CASE("a folder has the same bytes for every transport, chunk size and number of ranks") {
  const auto style = GENERATE(1U, 3U, 4U);
  std::mt19937_64 random(style);
  const NamedEdges edges = random_edges(random, 60'000, style);  // More than a block a rank.
  const TemporaryFolder folder;
  const std::string file = folder.write("edges", as_text(edges));

  CHECK(partition_files({file}, {.ranks = 3, .folder = folder / "sim"}).parts ==
        partition_serially(edges, 3));
  std::size_t chunk_bytes = 1000;
  for (const std::string transport : {"shm", "tcp"}) {
    partition_files(
        {file},
        {.ranks = transport == "shm" ? 2 : 4,
         .transport = transport,
         .options = {.parts = 3, .chunk_bytes = chunk_bytes *= 9, .name_cache_bytes = 90'000},
         .folder = folder / transport});
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder / "sim")) {
      if (entry.is_directory()) continue;
      const auto twin = folder / transport / entry.path().lexically_relative(folder / "sim");
      INFO(twin);
      CHECK((read_file(twin) == read_file(entry)));
    }
  }
}

TEST_CASE("with a node count, ids are row numbers and nodes without an edge stay") {
  const NamedEdges edges = {{"7", "2"}, {"2", "7"}, {"0", "0"}};
  const Setting setting{.ranks = 3, .num_nodes = 10};
  CHECK(partition_text(as_text(edges), setting).parts == partition_serially(edges, 3, false, 10));
  CHECK(partition_text("", setting).parts == partition_serially({}, 3, false, 10));
}

TEST_CASE("edges in memory are partitioned in rank order, even if some ranks have none") {
  const rondo::graph::RmatOptions graph{.scale = 8, .edges = 40'000};
  const auto share = [&](int rank) {
    Input input = among(256, {}, {});
    if (rank % 2 == 1) add_to(input, rmat(graph, rank / 2, 2));
    return input;
  };
  CHECK(partition_on_ranks(share, {.ranks = 5}).parts ==
        partition_serially(named(rmat(graph)), 5, false, 256));
}

TEST_CASE("edges that all have one owner pass through its small mailbox") {
  std::vector<std::int64_t> leaves(600);
  std::iota(leaves.begin(), leaves.end(), 0);
  const EdgeBatch star{.sources = std::vector<std::int64_t>(600), .destinations = leaves};
  NamedEdges all;
  for (int rank = 0; rank < 4; ++rank) std::ranges::copy(named(star), std::back_inserter(all));

  const std::string transport = GENERATE("sim", "shm", "tcp");
  const Setting setting{.ranks = 4, .transport = transport, .options = {.chunk_bytes = 16}};
  CHECK(partition_input(Input::edges(star.sources, star.destinations), setting).parts ==
        partition_serially(all, 4));
}

TEST_CASE("one rank's bad edges or odd request fail every rank") {
  const auto error_with = [](const Input& odd) {
    const auto input = [&](int rank) { return rank == 2 ? odd : among(4, {0}, {1}); };
    return partition_on_ranks(input, {.ranks = 3}).error;
  };
  CHECK(error_with(among(4, {0, 1}, {1, 4})) ==
        "rank 2 has id 4 in row 1 of the destinations of its edges, but there are 4 nodes");
  CHECK(error_with(among(4, {0, 1}, {1})) ==
        "rank 2 has a batch of edges with 2 sources but 1 destinations");
  CHECK_THAT(error_with(among(5, {}, {})), contains("rank 0  4 nodes\n  rank 2  5 nodes"));
  CHECK_THAT(partition_files({}).error, contains("no files"));
  CHECK_THAT(partition_text("0 1\n", {.text = {.separator = '"'}}).error,
             contains("a separator is"));
  CHECK_THAT(partition_text("0 1\n", {.ranks = 2, .options = {.parts = 3}}).error,
             contains("each rank gets one part"));
}

TEST_CASE("ranks that name different files say so") {
  const TemporaryFolder folder;
  const std::vector<std::string> copies = {folder.write("a", "1 2\n"), folder.write("b", "1 3\n")};
  CHECK_THAT(
      partition_on_ranks([&](int rank) { return Input::file(copies[rank]); }, {.ranks = 2}).error,
      contains("rank 1  edges from " + copies[1] + " (4 bytes"));
}

TEST_CASE("any rank can ask for the name of any node") {
  using Names = std::vector<std::vector<std::string>>;
  const auto parts = partition_text("d c\nc b\nb ä\n", {.ranks = 3}).whole;
  const Fetched fetched = fetch_on_ranks(parts, {{3, 0, 3}, {}, {1}});
  CHECK(fetched.names == Names{{"ä", "b", "ä"}, {}, {"c"}});
  CHECK(fetched.error == "nodes have no features");
  CHECK(fetch_on_ranks(parts, {{0}, {4}, {}}).error == "rank 1 asks for id 4 in a book of 4 ids");
  CHECK(fetch_on_ranks({parts[1], parts[0], parts[2]}, {{}, {}, {}}).error ==
        "rank 0 holds part 1, not its own");
  CHECK_THAT(fetch_on_ranks({parts[0], parts[1]}, {{}, {}}).error, contains("of the book's 3"));
}

TEST_CASE("edges may be built inside a co_await, where g++ 12 frees an aggregate twice") {
  CHECK(partition_temporaries() == PlainPart{{"0", "1", "2"}, {0, 2}, {1, 0}});
}
