// Method::mincut. Cuts and loads are counted here from the input and the names in each part, and
// the expected cuts are those that a graph was built to have, or that METIS is published to reach.
#include <rondo/partition/graph/graph.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <sstream>

#include "jobs.hpp"
#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/shared_data.hpp"

namespace rondo::test::cuts {
namespace {

using graph::Balance;
using Ids = std::vector<std::int64_t>;

struct Edges {
  std::int64_t nodes = 0;
  Ids from;
  Ids to;
  std::vector<double> weights;

  void add(std::int64_t source, std::int64_t destination) {
    from.push_back(source);
    to.push_back(destination);
  }
};

template <class T>
graph::Array share_of(const std::vector<T>& all, int rank, int ranks) {
  const auto book = graph::RangeBook::even(std::ssize(all), ranks);
  return graph::Array(all).slice(book.begin(rank), book.size(rank));
}

Setting mincut(int ranks, graph::PartitionOptions options = {}, const std::string& folder = "") {
  options.method = graph::Method::mincut;
  options.force = true;
  return {.ranks = ranks, .options = options, .folder = folder, .plain = false};
}

Outcome run(const Edges& edges, const Setting& setting,
            const std::vector<std::uint8_t>& mask = {}) {
  const auto input = [&](int rank) {
    graph::Input own;
    own.set_num_nodes(edges.nodes);
    graph::EdgeBatch batch{.sources = share_of(edges.from, rank, setting.ranks),
                           .destinations = share_of(edges.to, rank, setting.ranks)};
    if (!edges.weights.empty()) batch.features = share_of(edges.weights, rank, setting.ranks);
    add_to(own, batch);
    if (!mask.empty()) {
      add_to(own,
             graph::NodeBatch{.arrays = {{"train_mask", share_of(mask, rank, setting.ranks)}}});
    }
    return own;
  };
  return partition_on_ranks(input, setting);
}

/// By the nodes' ids in the input.
Ids owners_in(const Outcome& outcome, const std::string& type = "") {
  REQUIRE(outcome.error == "");
  Ids owners(outcome.whole[0].nodes(type).book.total(), -1);
  for (const graph::Part& part : outcome.whole) {
    for (const auto name : part.nodes(type).names->values<std::int64_t>())
      owners[name] = part.index;
  }
  REQUIRE(std::ranges::count(owners, -1) == 0);
  return owners;
}

std::int64_t cut_of(const Edges& edges, const Ids& owners) {
  std::int64_t cut = 0;
  for (std::size_t i = 0; i < edges.from.size(); ++i)
    cut += owners[edges.from[i]] != owners[edges.to[i]];
  return cut;
}

/// Whether no part has more of `nodes`, which may repeat, than the imbalance or rounding allows.
bool is_balanced(const Ids& nodes, const Ids& owners, int parts, double imbalance = 0.03) {
  Ids counts(parts);
  for (const std::int64_t node : nodes) ++counts[owners[node]];
  const double mean = static_cast<double>(nodes.size()) / parts;
  return std::ranges::max(counts) <= std::max(std::ceil(mean), mean * (1 + imbalance));
}

Ids up_to(std::int64_t count) {
  Ids ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

Edges shuffled(Edges edges) {
  Ids names = up_to(edges.nodes);
  std::ranges::shuffle(names, std::mt19937(1));
  for (Ids* ends : {&edges.from, &edges.to}) {
    for (std::int64_t& node : *ends) node = names[node];
  }
  return edges;
}

/// Groups in which each node has six edges out, joined in a ring by one edge each.
Edges ring_of_groups(int groups, int size) {
  std::mt19937 random(2);
  Edges edges{std::int64_t{groups} * size};
  for (std::int64_t node = 0; node < edges.nodes; ++node) {
    for (int i = 0; i < 6; ++i) edges.add(node, node / size * size + random() % size);
    if (node % size == 0) edges.add(node, (node + size + 1) % edges.nodes);
  }
  return shuffled(edges);
}

/// Low ids have most of the edges.
Edges skewed(std::int64_t nodes, std::int64_t count, unsigned seed) {
  std::mt19937 random(seed);
  Edges edges{nodes};
  const auto draw = [&] { return random() % (random() % nodes + 1); };
  while (std::ssize(edges.from) < count) edges.add(draw(), draw());
  return edges;
}

TEST_CASE("mincut finds the cut that was planted, and loses no edge") {
  const Edges edges = ring_of_groups(6, 1000);
  const Outcome outcome = run(edges, mincut(3));
  const Ids owners = owners_in(outcome);
  CHECK(cut_of(edges, owners) == 3);
  CHECK(is_balanced(up_to(edges.nodes), owners, 3));
  CHECK_THAT(outcome.log, contains("level 0: 6000 nodes") && contains("level 1: ") &&
                              contains("level 0: 3 parts cut 0.0% of the edges"));

  Ids names;
  for (const graph::Part& part : outcome.whole) {
    std::ranges::copy(part.nodes().names->values<std::int64_t>(), std::back_inserter(names));
  }
  std::multiset<std::pair<std::int64_t, std::int64_t>> given;
  auto stored = given;
  for (std::size_t i = 0; i < edges.from.size(); ++i) given.emplace(edges.from[i], edges.to[i]);
  for (const graph::Part& part : outcome.whole) {
    for (std::size_t i = 0; i < part.edges().sources().size(); ++i) {
      stored.emplace(names[part.edges().sources()[i]], names[part.edges().destinations()[i]]);
    }
  }
  CHECK((stored == given));
}

TEST_CASE("mincut writes the same bytes on any number of ranks, and others for another seed") {
  const TemporaryFolder folder;
  Edges edges = skewed(5000, 12000, 3);
  for (std::size_t i = 0; i < edges.from.size(); ++i) edges.weights.push_back(0.1 * (i % 13));
  const auto manifest = [&](int ranks, std::uint64_t seed, const char* transport) {
    Setting setting = mincut(ranks,
                             {.balance = Balance::nodes | Balance::edges,
                              .edge_weights = "1",
                              .seed = seed,
                              .parts = 5,
                              .chunk_bytes = 4096},
                             folder / "out");
    setting.transport = transport;
    REQUIRE(run(edges, setting).error == "");
    return read_file(folder / "out/manifest.json");  // It has every file's checksum.
  };
  const std::string alone = manifest(1, 0, "sim");
  CHECK(manifest(2, 0, "shm") == alone);
  CHECK(manifest(5, 0, "sim") == alone);
  CHECK(manifest(1, 1, "sim") != alone);
}

TEST_CASE("mincut keeps any graph within the imbalance, with no part empty needlessly") {
  const TemporaryFolder folder;
  std::mt19937 random(4);
  for (int trial = 0; trial < 30; ++trial) {
    const std::int64_t nodes = 1 + random() % (trial % 2 == 0 ? 40 : 300);
    const Edges edges = skewed(nodes, random() % (3 * nodes), random());
    const int parts = 1 + static_cast<int>(random() % 48);
    const double imbalance = std::array{0.0, 0.03, 1.0}[trial % 3];
    CAPTURE(trial, nodes, parts, imbalance);
    const graph::PartitionOptions options{.imbalance = imbalance, .parts = parts};
    const Ids owners = owners_in(run(edges, mincut(1, options, folder / "out")));
    CHECK(is_balanced(up_to(nodes), owners, parts, imbalance));
    CHECK(std::ssize(std::set(owners.begin(), owners.end())) ==
          std::min<std::int64_t>(parts, nodes));
    if (trial % 5 == 0) CHECK(owners_in(run(edges, mincut(3, options, folder / "out"))) == owners);
  }
  CHECK(run({}, mincut(2)).whole.size() == 2);
}

TEST_CASE("mincut fills the hub's part of a star, of which one rank keeps only a sample") {
  Edges star{140'001};
  for (std::int64_t leaf = 1; leaf < star.nodes; ++leaf) star.add(0, leaf);
  const TemporaryFolder folder;
  const Outcome outcome = run(star, mincut(1, {.parts = 2}, folder / "out"));
  const Ids owners = owners_in(outcome);
  CHECK(std::ranges::count(owners, owners[0]) == 72'100);
  CHECK_THAT(outcome.log,
             contains("140001 nodes, 11"));  // Half of the leaves' arcs, and the hub's.
  CHECK(owners_in(run(star, mincut(2))) == owners);
}

TEST_CASE("mincut halves a clique, which it sparsifies, and a graph with no edge") {
  Edges clique{400};
  for (std::int64_t one = 0; one < clique.nodes; ++one) {
    for (std::int64_t other = 0; other < one; ++other) clique.add(one, other);
  }
  CHECK(cut_of(clique, owners_in(run(clique, mincut(2)))) == 206 * 194);
  const Outcome scattered = run({20'000}, mincut(3));
  CHECK(is_balanced(up_to(20'000), owners_in(scattered), 3));
  CHECK_THAT(scattered.log, contains("level 1: "));
}

TEST_CASE("mincut balances nodes, stored edges and training nodes at once") {
  const Edges edges = skewed(4500, 20'000, 5);
  std::vector<std::uint8_t> mask(edges.nodes);
  std::fill_n(mask.begin() + 300, 400, 1);
  Ids training = up_to(400);
  for (std::int64_t& node : training) node += 300;
  Ids both_ends = edges.from;
  for (std::size_t i = 0; i < edges.to.size(); ++i) {
    if (edges.to[i] != edges.from[i]) both_ends.push_back(edges.to[i]);
  }
  REQUIRE(!is_balanced(edges.from, owners_in(run(edges, mincut(4))), 4));

  for (const bool undirected : {false, true}) {
    const Balance all = Balance::nodes | Balance::edges | Balance::training;
    const Outcome outcome = run(
        edges, mincut(4, {.by = graph::End::destination, .balance = all, .undirected = undirected}),
        mask);
    const Ids owners = owners_in(outcome);
    CHECK(is_balanced(up_to(edges.nodes), owners, 4));
    CHECK(is_balanced(undirected ? both_ends : edges.to, owners, 4));
    CHECK(is_balanced(training, owners, 4));
    const graph::NodePart& nodes = outcome.whole[1].nodes();
    std::vector<std::uint8_t> expected;
    for (const auto name : nodes.names->values<std::int64_t>()) expected.push_back(mask[name]);
    CHECK(values_of<std::uint8_t>(nodes.arrays.at("train_mask")) == expected);
  }
}

TEST_CASE("mincut says so where one node is more than a part's share of the edges") {
  Edges star{100};
  for (std::int64_t leaf = 1; leaf < star.nodes; ++leaf) star.add(0, leaf);
  const Outcome outcome = run(star, mincut(4, {.balance = Balance::nodes | Balance::edges}));
  CHECK(is_balanced(up_to(100), owners_in(outcome), 4));
  CHECK_THAT(outcome.log, contains("4.000 times the mean of edges") && contains("alone has 99"));
}

TEST_CASE("mincut keeps the types of a heterogeneous graph together, and can balance each") {
  // Four shops, whose users buy only there. The first has most of the items.
  const graph::EdgeType buys{"user", "buys", "item"};
  Edges edges;
  const Ids first_item{0, 70, 80, 90, 100};
  for (std::int64_t user = 0; user < 2000; ++user) {
    const std::int64_t shop = user < 455 ? 0 : 1 + (user - 455) / 515;
    for (int i = 0; i < 3; ++i) {
      edges.add(user, first_item[shop] + (user + i) % (first_item[shop + 1] - first_item[shop]));
    }
  }
  const auto input = [&](int rank) {
    graph::Input own;
    add_to(own, graph::EdgeBatch{buys, share_of(edges.from, rank, 4), share_of(edges.to, rank, 4)});
    return own;
  };
  const Outcome loose = partition_on_ranks(input, mincut(4, {.undirected = true}));
  const Ids users = owners_in(loose, "user");
  const Ids items = owners_in(loose, "item");
  std::int64_t cut = 0;
  for (std::size_t i = 0; i < edges.from.size(); ++i)
    cut += users[edges.from[i]] != items[edges.to[i]];
  CHECK(cut == 0);

  const Outcome even = partition_on_ranks(input, mincut(4, {.balance = Balance::types}));
  CHECK(is_balanced(up_to(2000), owners_in(even, "user"), 4));
  CHECK(is_balanced(up_to(100), owners_in(even, "item"), 4));
}

TEST_CASE("mincut cuts the light edges when it is told to weigh them, whatever their scale") {
  // A ladder whose rungs are light: 50 of them weigh less than two of its rails.
  const double scale = GENERATE(1e-30, 1.0, 1e30);
  Edges ladder{100};
  for (std::int64_t node = 0; node < 100; ++node) {
    if (node % 2 == 0) ladder.add(node, node + 1), ladder.weights.push_back(scale);
    if (node < 98) ladder.add(node, node + 2), ladder.weights.push_back(100 * scale);
  }
  CHECK(cut_of(ladder, owners_in(run(ladder, mincut(2)))) == 2);
  CHECK(cut_of(ladder, owners_in(run(ladder, mincut(2, {.edge_weights = "1"})))) == 50);
}

TEST_CASE("mincut refuses what makes no sense, on every rank") {
  Edges edges{3, {0, 1, 2}, {1, 2, 0}, {1, 1, -2}};
  const auto error = [&](graph::PartitionOptions options) {
    return run(edges, mincut(2, options)).error;
  };
  CHECK_THAT(error({.edge_weights = "1"}), contains("number 3 of the edges weighs -2"));
  edges.weights[2] = std::nan("");
  CHECK_THAT(error({.edge_weights = "1"}), contains("weighs nan"));
  CHECK_THAT(error({.edge_weights = "cost"}), contains("no edges have the feature \"cost\""));
  CHECK_THAT(error({.imbalance = 3}), contains("a share from 0 to 1"));
  CHECK_THAT(error({.balance = Balance::training}), contains("an array called train_mask"));
  const Setting ranges{.ranks = 2, .options = {.balance = Balance::nodes | Balance::edges}};
  CHECK_THAT(run(edges, ranges).error, contains("the method mincut can balance more"));
  graph::Input owned;
  owned.set_owners(graph::TableBook({0, 1}, 2));
  CHECK_THAT(partition_input(owned, mincut(2)).error, contains("nothing to choose"));
  graph::Input vast;
  vast.set_num_nodes(std::int64_t{1} << 32);
  CHECK_THAT(partition_input(vast, mincut(2)).error, contains("fewer than 2^32"));
}

TEST_CASE("ranges that cut most edges name the other method") {
  const Setting ranges{.ranks = 4, .plain = false};
  CHECK_THAT(run(ring_of_groups(4, 500), ranges).log, contains("% of the edges; --method mincut"));
  Edges path{2000};
  for (std::int64_t node = 1; node < path.nodes; ++node) path.add(node - 1, node);
  CHECK(run(path, ranges).log == "");
}

TEST_CASE("rondo partition cuts a real graph no worse than METIS, and rondo inspect shows it") {
  const auto file = shared_file("graphs/large/social-facebook-pages.txt.gz");
  if (!file) return;
  const TemporaryFolder folder;
  const Finished job = run_process({program("rondo"), "partition", *file, "-n", "2", "--parts", "4",
                                    "--method", "mincut", "-o", folder / "out"});
  REQUIRE(job.code == 0);
  const Finished look = run_process({program("rondo"), "inspect", folder / "out", "--svg",
                                     folder / "traffic.svg", "--write-owners", folder / "part.4"});
  Ids owners;
  for (const std::string& line : lines_of(read_file(folder / "part.4")))
    owners.push_back(std::stoi(line));
  REQUIRE(owners.size() == 22'470);
  std::istringstream text(run_process({"gzip", "-dc", *file}).out);
  std::int64_t cut = 0;
  std::set<std::pair<std::int64_t, std::int64_t>> halo;
  for (std::string line; std::getline(text, line);) {
    std::int64_t from = 0;
    std::int64_t to = 0;
    if (!(std::istringstream(line) >> from >> to) || owners[from] == owners[to]) continue;
    ++cut;
    halo.emplace(owners[from], to);
  }
  CHECK(cut < 10'654);
  CHECK(is_balanced(up_to(22'470), owners, 4));
  CHECK_THAT(look.out,
             contains(fmt::format(" {} {:5.1f}% {:12}\n", cut, cut / 1708.23, halo.size())));
  const auto needed = std::ranges::count_if(
      halo, [&](const auto& one) { return one.first == 0 && owners[one.second] == 3; });
  CHECK_THAT(read_file(folder / "traffic.svg"),
             contains(fmt::format(">0 needs {} nodes of 3<", needed)));
}

TEST_CASE("the owners of a store, in the order of text names, make the same store again") {
  const TemporaryFolder folder;
  const std::string edges = folder.write(
      "edges.csv", "source,target,Weight\nÉmile,zoë,9\nzoë,Ann,1\nAnn,bob,9\nbob,Émile,1\n");
  const std::string mask =
      folder.write("mask.csv", "id,train\nzoë,True\nbob,False\nAnn,False\nÉmile,True\n");
  const auto partition = [&](const char* name, std::vector<std::string> more) {
    more.insert(more.begin(), {program("rondo"), "partition", edges, "-n", "2", "--node-arrays",
                               "train_mask=" + mask + ",../odd name=" + mask, "-o", folder / name});
    return run_process(more);
  };
  REQUIRE(partition("first", {"--method", "mincut", "--edge-weights", "weight"}).code == 0);
  const Finished look = run_process(
      {program("rondo"), "inspect", folder / "first", "--write-owners", folder / "owners"});
  CHECK_THAT(look.out,
             contains("2.00 times the mean of training nodes") && contains("../odd name <i8"));
  const std::string owners = read_file(folder / "owners");  // Ann, bob, zoë, Émile.
  CHECK((owners == "0\n0\n1\n1\n" || owners == "1\n1\n0\n0\n"));
  REQUIRE(partition("second", {"--owners", folder / "owners"}).code == 0);
  CHECK(read_file(folder / "second/manifest.json") == read_file(folder / "first/manifest.json"));
  CHECK(std::filesystem::exists(folder / "first/part-0/node_array_%2E%2E%2Fodd%20name.npy"));

  REQUIRE(partition("third", {"--method", "mincut", "--edge-weights", "1", "--balance", "training"})
              .code == 0);
  CHECK(graph::Store(folder / "third").statistics(0).training_nodes.at("") == 1);
  CHECK(partition("fourth", {"--imbalance", "0.1"}).code == 2);
}

TEST_CASE("communities are the same edges in any shares, and their ids are all in range") {
  const graph::CommunityOptions options{.nodes = 1000, .edges = 40'001};
  const Ids whole = values_of<std::int64_t>(graph::communities(options).destinations);
  Ids joined;
  for (int share = 0; share < 3; ++share) {
    const graph::EdgeBatch some = graph::communities(options, share, 3);
    std::ranges::copy(some.destinations.values<std::int64_t>(), std::back_inserter(joined));
  }
  CHECK((joined == whole));
  const std::set used(whole.begin(), whole.end());
  CHECK((Ids(used.begin(), used.end()) == up_to(1000)));
  CHECK_THROWS_WITH(graph::communities({.mixing = 2}), contains("mixing"));
}

}  // namespace
}  // namespace rondo::test::cuts
