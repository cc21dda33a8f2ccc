// Sampling. Neighbourhoods are checked against a search of the whole edge list, and chances against
// their formulas.
#include <rondo/partition/graph/graph.hpp>
#include <rondo/runtime/rank.hpp>
#include <rondo/runtime/simulate.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "jobs.hpp"
#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/ranks.hpp"
#include "support/temporary_folder.hpp"

namespace rondo::test::samples {
namespace {

using namespace std::chrono_literals;
using graph::EdgeType;
using graph::GraphService;
using graph::NeighborSampler;
using graph::SampleOptions;
using graph::Subgraph;
using Ids = std::vector<std::int64_t>;
using Seeds = std::map<std::string, Ids>;

Ids ids_in(const graph::Array& array) {
  const auto values = array.values<std::int64_t>();
  return {values.begin(), values.end()};
}

Ids first_ids(std::int64_t count) {
  Ids ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

/// A node's features are its id and the length of its type's name, and its array "odd" says whether
/// the id is. An edge's features are 0 and its weight, and its id is its place here.
struct Whole {
  struct Edges {
    Ids from;
    Ids to;
    std::vector<float> features;
  };
  std::map<std::string, std::int64_t> nodes;
  std::map<EdgeType, Edges> edges;

  void add(std::int64_t from, std::int64_t to, float weight = 1, const EdgeType& type = {}) {
    edges[type].from.push_back(from);
    edges[type].to.push_back(to);
    edges[type].features.insert(edges[type].features.end(), {0, weight});
  }

  graph::Input input(int rank) const {
    graph::Input input;
    if (rank != 0) return input;
    for (const auto& [type, count] : nodes) {
      Ids features;
      std::vector<std::uint8_t> odd;
      for (std::int64_t id = 0; id < count; ++id) {
        features.insert(features.end(), {id, std::ssize(type)});
        odd.push_back(id % 2);
      }
      add_to(input, graph::NodeBatch{type, {}, graph::Array(features, 2), {}, {{"odd", odd}}});
    }
    for (const auto& [type, of] : edges) {
      add_to(input, graph::EdgeBatch{type, of.from, of.to, graph::Array(of.features, 2),
                                     first_ids(std::ssize(of.from))});
    }
    return input;
  }

  std::vector<graph::Part> parts(int count, const std::string& folder = {}) const {
    Setting setting{.ranks = count, .folder = folder, .plain = false};
    setting.options = {.by = graph::End::destination, .csr = true};
    const Outcome outcome = partition_on_ranks([&](int rank) { return input(rank); }, setting);
    REQUIRE(outcome.error.empty());
    return outcome.whole;
  }
};

/// With loops and repeats, a type that has no edges, and nodes that have none.
Whole random_graph(bool typed, std::int64_t scale = 100) {
  std::mt19937_64 random(typed ? 1 : 2);
  Whole whole{{{"", scale}}};
  std::vector<EdgeType> types(1);
  if (typed) {
    whole.nodes = {{"user", scale}, {"film", scale / 3}, {"island", 2}};
    types = {{"user", "knows", "user"}, {"user", "likes", "film"}, {"film", "suits", "user"}};
  }
  for (const EdgeType& type : types) {
    for (std::int64_t i = 0; i < 3 * scale; ++i) {
      const auto from = static_cast<std::int64_t>(random() % whole.nodes[type.source]);
      whole.add(from, static_cast<std::int64_t>(random() % whole.nodes[type.destination]), 1, type);
    }
  }
  return whole;
}

/// Checks every row and edge against the whole graph, and gives all that the sample holds.
std::vector<Ids> contents(const Whole& whole, const Subgraph& sample) {
  std::vector<Ids> all;
  bool is_right = true;
  for (const auto& [type, nodes] : sample.node_types) {
    const Ids& ids = all.emplace_back(ids_in(nodes.nodes));
    const Ids features = ids_in(*nodes.features);
    REQUIRE(nodes.features->shape() == graph::Shape{std::ssize(ids), 2});
    CHECK(std::reduce(nodes.counts.begin(), nodes.counts.end()) == std::ssize(ids));
    for (std::size_t row = 0; row < ids.size(); ++row) {
      is_right &= features[2 * row] == ids[row] && features[2 * row + 1] == std::ssize(type) &&
                  nodes.arrays.at("odd").values<std::uint8_t>()[row] == ids[row] % 2;
    }
  }
  for (const auto& [type, edges] : sample.edge_types) {
    const Whole::Edges& given = whole.edges.at(type);
    const Ids from = ids_in(sample.nodes(type.source).nodes);
    const Ids to = ids_in(sample.nodes(type.destination).nodes);
    const Ids& index = all.emplace_back(ids_in(edges.index));
    const Ids ids = ids_in(*edges.ids);
    CHECK(std::is_sorted(index.begin() + std::ssize(ids), index.end()));
    for (std::size_t i = 0; i < ids.size(); ++i) {
      is_right &= from.at(index[i]) == given.from.at(ids[i]) &&
                  to.at(index[ids.size() + i]) == given.to.at(ids[i]) &&
                  edges.features->values<float>()[2 * i + 1] == given.features[2 * ids[i] + 1];
    }
    all.push_back(ids);
  }
  CHECK(is_right);
  return all;
}

/// Runs `body` on rank 0, while the others only serve.
void serve(const std::vector<graph::Part>& parts, const std::function<Task<>(GraphService)>& body,
           const std::string& transport = "sim", graph::ServiceOptions options = {}) {
  on_ranks(transport, static_cast<int>(parts.size()), [&](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    const auto service = co_await GraphService::start(world, parts[rank.id()], options);
    if (rank.id() == 0) co_await body(service);
    co_await service.close();
  });
}

Subgraph sample_once(const std::vector<graph::Part>& parts, const SampleOptions& options,
                     const Seeds& seeds, const std::string& transport = "sim") {
  Subgraph sample;
  const auto body = [&](GraphService service) -> Task<> {
    const NeighborSampler sampler(service, options);
    sample = co_await sampler.sample(seeds, 7);
  };
  serve(parts, body, transport);
  return sample;
}

Ids sorted(Ids ids) {
  std::ranges::sort(ids);
  return ids;
}

TEST_CASE("a sample of all neighbours is what a search of the whole graph finds") {
  const bool typed = GENERATE(false, true);
  const bool induced = GENERATE(false, true);
  const auto [ranks, transport] =
      GENERATE(std::pair(1, "sim"), std::pair(5, "sim"), std::pair(3, "shm"), std::pair(2, "tcp"));
  const Whole whole = random_graph(typed);
  Seeds seeds{{"", {99, 0, 40}}};
  if (typed) seeds = {{"film", {30}}, {"island", {1}}, {"user", {70, 3}}};
  const Subgraph sample =
      sample_once(whole.parts(ranks), {.fanouts = {-1, -1}, .induced = induced}, seeds, transport);
  contents(whole, sample);

  std::map<std::pair<std::string, std::int64_t>, int> distance;
  for (const auto& [type, ids] : seeds) {
    for (const std::int64_t id : ids) distance[{type, id}] = 0;
  }
  const auto distance_of = [&](const std::string& type, std::int64_t id) {
    return distance.contains({type, id}) ? distance.at({type, id}) : 3;
  };
  for (int hop = 0; hop < 2; ++hop) {
    for (const auto& [type, of] : whole.edges) {
      for (std::size_t i = 0; i < of.to.size(); ++i) {
        if (distance_of(type.destination, of.to[i]) != hop) continue;
        distance.try_emplace({type.source, of.from[i]}, hop + 1);
      }
    }
  }
  for (const auto& [type, count] : whole.nodes) {
    const Ids ids = ids_in(sample.nodes(type).nodes);
    CHECK(std::equal(seeds[type].begin(), seeds[type].end(), ids.begin()));
    auto next = ids.begin();
    for (int hop = 0; hop <= 2; ++hop) {
      Ids expected = first_ids(count);
      for (auto& id : expected) id = distance_of(type, id) == hop ? id : -1;
      std::erase(expected, -1);
      const auto first = std::exchange(next, next + sample.nodes(type).counts.at(hop));
      CHECK(sorted({first, next}) == expected);
    }
  }
  for (const auto& [type, of] : whole.edges) {
    Ids expected;
    Ids counts(2);
    for (std::int64_t i = 0; i < std::ssize(of.to); ++i) {
      const int hop = distance_of(type.destination, of.to[i]);
      if (hop < 2) ++counts[hop];
      if (hop < 2 || (induced && hop == 2 && distance_of(type.source, of.from[i]) <= 2)) {
        expected.push_back(i);
      }
    }
    CHECK(sorted(ids_in(*sample.edges(type).ids)) == expected);
    CHECK(sample.edges(type).counts == (induced ? Ids() : counts));
  }
}

TEST_CASE("edges are drawn with the chances that the formulas give") {
  constexpr int kNodes = 6000;
  const bool replace = GENERATE(false, true);
  const bool weighted = GENERATE(false, true);
  const std::vector<float> weights{1, 2, 0, 3, 4};
  Whole whole{{{"", kNodes}}};
  for (int node = 0; node < kNodes; ++node) {
    for (int from = 0; from < 5; ++from) whole.add(from, node, weights[from]);
  }
  const SampleOptions options{
      .fanouts = {2}, .replace = replace, .edge_weights = weighted ? "2" : ""};
  // Half of the draws are of many nodes with one seed, and half are of one node with many.
  std::map<Ids, int> seen;
  serve(whole.parts(2), [&](GraphService service) -> Task<> {
    const NeighborSampler sampler(service, options);
    for (int seed = 0; seed <= kNodes / 4; ++seed) {
      const Ids seeds = seed == 0 ? first_ids(kNodes) : Ids(1, kNodes - 1);
      const Subgraph sample = co_await sampler.sample(seeds, seed);
      const Ids ids = ids_in(*sample.edges().ids);
      REQUIRE(ids.size() == 2 * seeds.size());
      for (std::size_t i = 0; i < ids.size(); i += 2) ++seen[sorted({ids[i] % 5, ids[i + 1] % 5})];
    }
  });

  std::map<Ids, double> chances;
  const auto chance = [&](int edge) { return weighted ? weights[edge] / 10.0 : 0.2; };
  for (int first = 0; first < 5; ++first) {
    for (int second = 0; second < 5; ++second) {
      const double then = replace ? 1 : static_cast<int>(first != second) / (1 - chance(first));
      chances[sorted({first, second})] += chance(first) * chance(second) * then;
    }
  }
  double chi_square = 0;
  for (const auto& [pair, share] : chances) {
    const double expected = share * (kNodes * 1.25);
    if (share == 0) CHECK(seen[pair] == 0);
    if (share > 0) chi_square += std::pow(seen[pair] - expected, 2) / expected;
  }
  CHECK(chi_square < 36.1);  // Passed once in a thousand, with 14 degrees of freedom or fewer.
}

TEST_CASE("a node gets its fan-out or all that it has, and a seed that repeats gets it each time") {
  const bool replace = GENERATE(false, true);
  const Whole whole = random_graph(true);
  const EdgeType knows{"user", "knows", "user"};
  const SampleOptions options{{3, 0}, {{knows, {2, 1}}}, replace};
  Ids users = first_ids(50);
  users.insert(users.end(), {99, 49, 99});
  const Subgraph sample = sample_once(whole.parts(3), options, {{"user", users}});
  contents(whole, sample);
  const Ids ids = ids_in(sample.nodes("user").nodes);
  CHECK(std::equal(users.begin(), users.end(), ids.begin()));
  for (const EdgeType& type : {knows, EdgeType{"film", "suits", "user"}}) {
    const Ids rows = ids_in(sample.edges(type).index[1]);
    for (std::int64_t row = 0; row < std::ssize(users) + sample.nodes("user").counts[1]; ++row) {
      const std::int64_t fanout = (type == knows ? Ids{2, 1} : Ids{3, 0})[row < 53 ? 0 : 1];
      const std::int64_t degree = std::ranges::count(whole.edges.at(type).to, ids[row]);
      CHECK(std::ranges::count(rows, row) == std::min(fanout, replace ? degree * fanout : degree));
    }
  }
}

TEST_CASE("a seed fixes a sample whatever the timing, the cache and the ranks that map the store") {
  const TemporaryFolder folder;
  const Whole whole = random_graph(true, 300);
  whole.parts(6, folder / "store");
  const std::string store = folder / "store";
  const SampleOptions options{.fanouts = {3, 2, 2}};
  const Ids seeds = first_ids(40);
  std::map<std::uint64_t, std::vector<Ids>> first_seen;
  explore(12, [&](std::uint64_t trial) {
    simulate({.ranks = static_cast<int>(trial % 6 + 1), .seed = trial}, [&](Rank& rank) -> Task<> {
      const Communicator world = co_await Communicator::world(rank);
      const auto service = co_await GraphService::start(world, store, {trial % 4 * 3000});
      const NeighborSampler sampler(service, options);
      for (int round = 0; round <= rank.id() % 3; ++round) {
        std::vector<Task<Subgraph>> several(3);
        for (int seed = 0; seed < 3; ++seed) several[seed] = sampler.sample(seeds, seed, "user");
        const std::vector<Subgraph> samples = co_await when_all(std::move(several));
        for (int seed = 0; seed < 3; ++seed) {
          const std::vector<Ids> got = contents(whole, samples[seed]);
          CHECK((first_seen.try_emplace(seed, got).first->second == got));
        }
      }
      co_await service.close();
    });
  });
  CHECK((first_seen[0] != first_seen[1]));
}

TEST_CASE("a row is fetched once however often it is wanted, in answers of any length") {
  const Whole whole = random_graph(false, 150'000);
  Ids seeds = first_ids(150'000);
  seeds.insert(seeds.end(), 10, 149'000);
  const auto body = [&](GraphService service) -> Task<> {
    const NeighborSampler sampler(service, {});
    const Subgraph sample = co_await sampler.sample(seeds, 0);
    CHECK((contents(whole, sample)[0] == seeds));
    CHECK(service.traffic().fetched_rows == 75'000);
    CHECK(service.traffic().bytes == 75'000 * (8 + 16 + 1));
  };
  serve(whole.parts(2), body, "shm");
}

TEST_CASE("the cache keeps the rows that are wanted most, as those change, and no more than fit") {
  const Whole whole = random_graph(false, 20'000);
  const auto body = [&](GraphService service) -> Task<> {
    const NeighborSampler sampler(service, {});
    std::int64_t cold = 0;
    for (const std::int64_t hot : std::array{10'000, 10'100}) {
      std::int64_t hits = 0;
      for (int round = 0; round < 120; ++round) {
        // A cache of the latest rows would lose the 50 hot ones to the 400 others each time.
        Ids seeds = first_ids(450);
        for (auto& id : seeds) id = id < 50 ? hot + id : 11'000 + cold++ % 9000;
        const std::int64_t before = service.traffic().cached_rows;
        const Subgraph sample = co_await sampler.sample(seeds, 0);
        contents(whole, sample);
        hits = service.traffic().cached_rows - before;
        CHECK(hits * 17 <= 6000);
      }
      CHECK(hits >= 50);
    }
  };
  serve(whole.parts(2), body, "sim", {6000});
}

TEST_CASE("a rank that is lost, late or gone is named by those that sample its part") {
  const std::vector<graph::Part> parts = random_graph(false).parts(3);
  const SampleOptions options{.fanouts = {5, 5}};
  const Ids seeds = first_ids(100);
  const Code code = GENERATE(Code::rank_lost, Code::timeout, Code::stopped);
  explore(10, [&](std::uint64_t seed) {
    SimOptions job{.ranks = 3, .seed = seed, .timeout = 1s};
    const Duration at = 100ms + seed * 13us;
    if (code == Code::rank_lost) job.faults = {Fault::crash(2, at)};
    if (code == Code::timeout) job.faults = {Fault::pause(2, at, 5s)};
    int named = 0;
    simulate(job, [&](Rank& rank) -> Task<> {
      const Communicator world = co_await Communicator::world(rank);
      const auto service = co_await GraphService::start(world, parts[rank.id()]);
      const NeighborSampler sampler(service, options);
      co_await rank.sleep(100ms - rank.now());
      if (rank.id() == 2 && code == Code::stopped) co_return;
      while (rank.id() != 2) {
        const Result<Subgraph> sample = co_await attempt(sampler.sample(seeds, 0));
        if (sample) continue;
        CHECK(sample.error().ranks() == std::vector<int>(1, 2));
        CHECK_THAT(sample.error().what(), contains("rank 2"));
        if (code != Code::stopped) CHECK(sample.error().code() == code);
        ++named;
        break;
      }
      co_await service.close();
    });
    CHECK(named == 2);
  });
}

TEST_CASE("parts that cannot be served are refused on every rank, which can then go on") {
  const std::vector<graph::Part> parts = random_graph(false).parts(2);
  const auto changed = [&](const auto& change) {
    graph::Part part = parts[1];
    change(part, part.node_types[""], part.edge_types[{}]);
    return std::vector{part};
  };
  const std::vector<std::pair<std::vector<graph::Part>, std::string>> cases{
      {{}, "must serve a part"},
      {{parts[0]}, "part 0 is given twice"},
      {{parts[1], parts[1]}, "part 1 is given twice"},
      {{random_graph(false, 101).parts(2)[1]}, "101 nodes"},
      {changed([](auto& part, auto&, auto&) { part.by = graph::End::source; }), "--by dst --csr"},
      {changed([](auto&, auto&, auto& edges) { edges.csr.reset(); }), "--by dst --csr"},
      {changed([](auto&, auto&, auto& edges) { edges.csr->indptr = Ids(3); }), "wrong size"},
      {changed([](auto&, auto& nodes, auto&) { nodes.labels = Ids(3); }), "an array of 3 rows"},
      {changed([](auto&, auto& nodes, auto&) { nodes.labels = Ids(50); }), "labels of <i8"}};
  on_ranks("sim", 2, [&](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    for (const auto& [theirs, words] : cases) {
      std::vector<graph::Part> own = theirs;
      if (rank.id() == 0) own.assign(1, parts[0]);
      const Error error = co_await error_of(GraphService::start(world, own));
      CHECK_THAT(error.what(), contains(words));
    }
  });
  const auto only_one = [&](GraphService service) { return service.close(); };
  CHECK_THROWS_WITH(serve({parts[0]}, only_one), contains("part 1 is missing"));
}

TEST_CASE("wrong options, seeds, weights and damaged parts are errors that say so") {
  Whole whole = random_graph(false);
  whole.add(0, 99, -1);
  const std::vector<graph::Part> parts = whole.parts(2);
  const Seeds all{{"", first_ids(100)}};
  const auto refusal = [&](const SampleOptions& options, const Seeds& seeds) {
    return std::string(error_of([&] { sample_once(parts, options, seeds); }).what());
  };
  CHECK_THAT(refusal({{-2}}, all), contains("-1 for all"));
  CHECK_THAT(refusal({{1, 1}, {{{}, {1}}}}, all), contains("fan-outs for 1 hops"));
  CHECK_THAT(refusal({{1}, {{{"a", "b", "c"}, {1}}}}, all), contains("a,b,c edges"));
  CHECK_THAT(refusal({.fanouts = {1}, .edge_weights = "3"}, all), contains("the edges have 2"));
  CHECK_THAT(refusal({.fanouts = {1}, .edge_weights = "2"}, all), contains("in part 1 weighs -1"));
  CHECK_THAT(refusal({{1}}, {{"", {100}}}), contains("the seed 100 is not among the 100 nodes"));
  CHECK_THAT(refusal({{1}}, {{"user", {1}}}), contains("no node type \"user\""));

  using graph::Csr;
  for (const auto array : {&Csr::indptr, &Csr::indices, &Csr::edges, &Csr::halo}) {
    for (const std::int64_t wrong : {-1, 1 << 30}) {
      std::vector<graph::Part> damaged = parts;
      Csr& csr = *damaged[1].edge_types[{}].csr;
      Ids values = ids_in(csr.*array);
      values[3] = wrong;
      csr.*array = values;
      CHECK_THROWS_WITH(sample_once(damaged, {{-1}}, all),
                        contains("part 1, the CSR of the edges"));
    }
  }
  serve(parts, [&](GraphService service) -> Task<> {
    const NeighborSampler sampler(service, {});
    co_await service.close();
    const Error error = co_await error_of(sampler.sample(all, 0));
    CHECK(error.code() == Code::stopped);
  });
}

TEST_CASE("the example samples on three ranks, each at its own pace") {
  const Finished job =
      run_process({program("rondo"), "run", "-n", "3", program("sample_neighbors")});
  CHECK(job.code == 0);
  CHECK(std::ranges::count(job.out, '\n') == 1 + 2 + 3);
}

}  // namespace
}  // namespace rondo::test::samples
