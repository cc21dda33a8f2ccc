// Graphs that ranks hand in from memory, whole or as streams.
#include <sys/mman.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>
#include <random>
#include <set>

#include "jobs.hpp"
#include "support/catch.hpp"
#include "support/shared_data.hpp"
#include "support/temporary_folder.hpp"

using namespace rondo::graph;
using namespace rondo::test;

namespace {

using Ids = std::vector<std::int64_t>;

Ids ids_in(const Array& array) { return values_of<std::int64_t>(array); }

std::string bytes_in(const Array& array) {
  return {reinterpret_cast<const char*>(array.bytes().data()), array.bytes().size()};
}

/// Rows of some type and shape, whose bytes follow from a number.
struct Rows {
  DType type;
  Shape inner;

  std::string bytes(const Ids& numbers) const {
    const auto width =
        std::accumulate(inner.begin(), inner.end(), std::int64_t{type.bytes}, std::multiplies());
    std::string all;
    for (const std::int64_t number : numbers) {
      for (std::int64_t i = 0; i < width; ++i)
        all += static_cast<char>(number * 31 + i + (number >> 8));
    }
    return all;
  }
  Array array(const Ids& numbers) const {
    const std::string all = bytes(numbers);
    const auto kept = std::make_shared<std::vector<char>>(all.begin(), all.end());
    Shape shape = inner;
    shape.insert(shape.begin(), std::ssize(numbers));
    return Array::adopt(type, shape, kept->data(), kept);
  }
  void check(const std::optional<Array>& found, const Ids& numbers) const {
    REQUIRE(found.has_value());
    CHECK((found->type() == type && found->shape() == array(numbers).shape()));
    CHECK((bytes_in(*found) == bytes(numbers)));
  }
};

struct Edge {
  std::int64_t source;
  std::int64_t destination;
  std::int64_t number;
};

Ids each(const std::vector<Edge>& edges, std::int64_t Edge::* field) {
  Ids values;
  for (const Edge& edge : edges) values.push_back(edge.*field);
  return values;
}

/// A random graph of users and items, in which only users have features, dealt out to the ranks.
struct Scenario {
  explicit Scenario(unsigned seed) : random(seed) {
    const std::vector<Rows> kinds = {
        {DType::of<float>(), {3}},       {DType::of<std::uint8_t>(), {}},
        {DType::of<double>(), {}},       {DType::from_numpy("<f2"), {2, 5}},
        {DType::from_numpy("|V2"), {1}}, {DType::from_numpy("<c16"), {0}}};
    features = kinds[below(6)];
    labels = kinds[below(6)];
    setting = {.ranks = 1 + below(6),
               .seed = seed,
               .options = {.by = below(2) == 0 ? End::source : End::destination,
                           .balance = below(2) == 0 ? Balance::nodes : Balance::edges,
                           .undirected = below(3) == 0,
                           .csr = true,
                           .chunk_bytes = std::size_t{1} << below(12)}};
    parts = setting.ranks;
    if (seed % 4 == 0) parts = setting.options.parts = 1 + below(7);
    counts = {{"user", 1 + below(40)}, {"item", 1 + below(5)}};
    if (below(3) == 0) owners.resize(counts["user"]);
    for (std::int32_t& owner : owners) owner = below(parts);

    batches.resize(setting.ranks);
    deal_users();
    for (const EdgeType& type :
         {EdgeType{"user", "knows", "user"}, EdgeType{"user", "buys", "item"},
          EdgeType{"user", "buys", "item", Role::negative}}) {
      deal_edges(type);
    }
  }

  int below(std::int64_t limit) { return static_cast<int>(random() % limit); }
  Array any_integers(const Ids& ids) {
    if (below(2) == 0) return ids;
    if (below(2) == 0) return std::vector<std::int32_t>(ids.begin(), ids.end());
    return std::vector<std::uint8_t>(ids.begin(), ids.end());
  }

  void deal_users() {
    Ids ids(counts["user"]);
    std::iota(ids.begin(), ids.end(), 0);
    const bool keyed = below(3) > 0;
    if (keyed) std::shuffle(ids.begin(), ids.end(), random);
    int rank = 0;
    for (auto next = ids.begin(); next != ids.end();) {
      const Ids some(next, next + below(ids.end() - next + 1));
      next += std::ssize(some);
      rank = std::min(rank + below(3), setting.ranks - 1);
      NodeBatch batch{
          .type = "user", .features = features.array(some), .labels = labels.array(some)};
      if (keyed) batch.ids = any_integers(some);
      batches[rank].emplace_back(batch);
    }
  }

  void deal_edges(const EdgeType& type) {
    for (int rank = 0; rank < setting.ranks; ++rank) {
      for (int left = below(3) + (rank == setting.ranks / 2 ? 1 : 0); left > 0; --left) {
        std::vector<Edge> some(below(30));
        for (Edge& edge : some) {
          edge = {below(1 + below(counts[type.source])), below(counts[type.destination]),
                  below(9999)};
        }
        edges[type].insert(edges[type].end(), some.begin(), some.end());
        const Ids numbers = each(some, &Edge::number);
        batches[rank].emplace_back(EdgeBatch{type, any_integers(each(some, &Edge::source)),
                                             any_integers(each(some, &Edge::destination)),
                                             features.array(numbers), numbers});
      }
    }
  }

  /// The later of a rank's batches come as a stream.
  Input input_of(int rank) {
    Input input;
    input.set_num_nodes(counts["item"], "item");
    if (!owners.empty()) input.set_owners(TableBook(owners, parts), "user");
    const std::vector<Batch>& own = batches[rank];
    const std::size_t whole = below(std::ssize(own) + 1);
    for (std::size_t i = 0; i < whole; ++i) input.add(own[i]);
    if (whole == own.size()) return input;
    input.add_stream([&own, next = whole]() mutable {
      return next < own.size() ? std::optional(own[next++]) : std::nullopt;
    });
    return input;
  }

  /// The old id of each user, by its new one.
  Ids users() {
    Ids old(counts["user"]);
    std::iota(old.begin(), old.end(), 0);
    if (!owners.empty())
      std::ranges::sort(old, {}, [&](std::int64_t id) { return std::pair(owners[id], id); });
    return old;
  }

  /// All edges, renumbered and with their reverses.
  std::map<EdgeType, std::vector<Edge>> final_edges() {
    const Ids old = users();
    const auto renumbered = [&](const std::string& type, std::int64_t id) {
      return type == "user" ? std::ranges::find(old, id) - old.begin() : id;
    };
    std::map<EdgeType, std::vector<Edge>> all;
    for (const auto& [type, list] : edges) {
      const bool reversed = setting.options.undirected && type.role == Role::message;
      const EdgeType reverse =
          type.relation == "knows" ? type : EdgeType{"item", "rev_buys", "user"};
      all[type];
      if (reversed) all[reverse];
      for (const Edge& edge : list) {
        const std::int64_t from = renumbered(type.source, edge.source);
        const std::int64_t to = renumbered(type.destination, edge.destination);
        all[type].push_back({from, to, edge.number});
        if (reversed && (from != to || reverse != type))
          all[reverse].push_back({to, from, edge.number});
      }
    }
    return all;
  }

  std::mt19937 random;
  Setting setting;
  int parts = 0;
  Rows features;
  Rows labels;
  std::map<std::string, std::int64_t> counts;
  std::vector<std::int32_t> owners;
  std::map<EdgeType, std::vector<Edge>> edges;
  std::vector<std::vector<Batch>> batches;
};

/// No cut could move to leave a number of edges before it that is nearer to its share.
void check_balanced(const RangeBook& book, Ids keys) {
  std::ranges::sort(keys);
  const auto before = [&](std::int64_t id) {
    return std::ranges::lower_bound(keys, id) - keys.begin();
  };
  const std::int64_t total = std::ssize(keys);
  for (int part = 1; part < book.parts() && total >= book.parts(); ++part) {
    const std::int64_t share =
        total / book.parts() * part + std::min<std::int64_t>(part, total % book.parts());
    std::int64_t best = share;
    for (const std::int64_t key : keys) best = std::min(best, std::abs(before(key + 1) - share));
    CHECK(std::abs(before(book.begin(part)) - share) == best);
  }
}

void check_csr(const Csr& csr, const Ids& near, const Ids& far, const RangeBook& near_book,
               const RangeBook& far_book, int part) {
  std::set<std::int64_t> foreign(far.begin(), far.end());
  std::erase_if(foreign, [&](std::int64_t id) { return far_book.owner(id) == part; });
  Ids local(far_book.size(part));
  std::iota(local.begin(), local.end(), far_book.begin(part));
  local.insert(local.end(), foreign.begin(), foreign.end());

  Ids indptr = {0};
  Ids rows;
  Ids indices;
  for (std::int64_t node = near_book.begin(part); node < near_book.end(part); ++node) {
    for (std::int64_t row = 0; row < std::ssize(near); ++row) {
      if (near[row] != node) continue;
      rows.push_back(row);
      indices.push_back(std::ranges::find(local, far[row]) - local.begin());
    }
    indptr.push_back(std::ssize(rows));
  }
  CHECK(ids_in(csr.indptr) == indptr);
  CHECK(ids_in(csr.edges) == rows);
  CHECK(ids_in(csr.indices) == indices);
  CHECK(ids_in(csr.halo) == Ids(foreign.begin(), foreign.end()));
}

/// The error when rank r gives `batches[r]`.
std::string error_of(const std::vector<std::vector<Batch>>& batches) {
  const auto input_of = [&](int rank) {
    Input input;
    for (const Batch& batch : batches[rank]) input.add(batch);
    return input;
  };
  return partition_on_ranks(input_of, {.ranks = static_cast<int>(batches.size())}).error;
}

}  // namespace

TEST_CASE("a heterogeneous graph gives the parts that a serial program does, however it comes") {
  const auto seed = GENERATE(range(0U, 120U));
  INFO("seed " << seed);
  Scenario graph(seed);
  const TemporaryFolder folder;
  if (seed % 4 == 0) graph.setting.folder = folder / "out";
  const Outcome outcome =
      partition_on_ranks([&](int rank) { return graph.input_of(rank); }, graph.setting);
  REQUIRE(outcome.error == "");
  REQUIRE(std::ssize(outcome.whole) == graph.parts);

  const auto all_edges = graph.final_edges();
  const Ids users = graph.users();
  std::map<std::string, Ids> keys;
  for (const Part& part : outcome.whole) {
    const NodePart& nodes = part.nodes("user");
    const Ids own(users.begin() + nodes.book.begin(part.index),
                  users.begin() + nodes.book.end(part.index));
    graph.features.check(nodes.features, own);
    graph.labels.check(nodes.labels, own);
    CHECK_FALSE(part.nodes("item").features.has_value());
    if (!graph.owners.empty()) {
      CHECK(ids_in(*nodes.names) == own);
      CHECK(std::ranges::all_of(own, [&](auto id) { return graph.owners[id] == part.index; }));
    }

    REQUIRE(part.edge_types.size() == all_edges.size());
    for (const auto& [type, list] : all_edges) {
      const bool flipped = type.role == Role::message && part.by == End::destination;
      const std::string& near = flipped ? type.destination : type.source;
      const auto near_end = flipped ? &Edge::destination : &Edge::source;
      std::vector<Edge> mine = list;
      std::erase_if(mine, [&](const Edge& edge) {
        return part.nodes(near).book.owner(edge.*near_end) != part.index;
      });
      const EdgePart& edges = part.edges(type);
      CHECK(edges.book.size(part.index) == std::ssize(mine));
      CHECK(ids_in(edges.index[0]) == each(mine, &Edge::source));
      CHECK(ids_in(edges.index[1]) == each(mine, &Edge::destination));
      CHECK(ids_in(*edges.ids) == each(mine, &Edge::number));
      graph.features.check(edges.features, each(mine, &Edge::number));
      REQUIRE(edges.csr.has_value() == (type.role == Role::message));
      if (!edges.csr) continue;
      check_csr(*edges.csr, each(mine, near_end),
                each(mine, flipped ? &Edge::source : &Edge::destination), part.nodes(near).book,
                part.nodes(flipped ? type.source : type.destination).book, part.index);
      for (const Edge& edge : mine) keys[near].push_back(edge.*near_end);
    }
  }
  for (const auto& [type, count] : graph.counts) {
    const RangeBook& book = outcome.whole[0].nodes(type).book;
    CHECK(book.total() == count);
    if (type == "user" && !graph.owners.empty()) continue;
    if (graph.setting.options.balance == Balance::edges) {
      check_balanced(book, keys[type]);
    } else {
      CHECK(book == RangeBook::even(count, graph.parts));
    }
  }

  std::vector<Ids> wanted(graph.parts);
  for (Ids& ids : wanted) {
    for (int left = graph.below(9); left > 0; --left) ids.push_back(graph.below(std::ssize(users)));
  }
  const Fetched fetched = fetch_on_ranks(outcome.whole, wanted, "user");
  for (int rank = 0; rank < graph.parts; ++rank) {
    for (std::int64_t& id : wanted[rank]) id = users[id];
    graph.features.check(fetched.features[rank], wanted[rank]);
    if (!wanted[rank].empty()) CHECK(fetched.names[rank][0] == std::to_string(wanted[rank][0]));
  }
}

TEST_CASE("edges are balanced exactly among more nodes than could be counted one by one") {
  std::mt19937_64 random(1);
  Ids sources(3000);
  for (std::int64_t& id : sources) id = static_cast<std::int64_t>(random() >> (8 + random() % 56));
  Input input;
  add_to(input, EdgeBatch{.sources = sources, .destinations = Ids(sources.size())});
  const Outcome outcome =
      partition_on_ranks([&](int rank) { return rank == 1 ? input : Input(); },
                         {.ranks = 5, .options = {.balance = Balance::edges}, .plain = false});
  CHECK(outcome.whole[0].nodes().book.total() == std::ranges::max(sources) + 1);
  check_balanced(outcome.whole[0].nodes().book, sources);
}

TEST_CASE("megabytes of shuffled rows are placed, and fetched from every rank at once") {
  const Rows rows{DType::of<float>(), {100}};
  constexpr std::int64_t kNodes = 9000;
  const auto input_of = [&](int rank) {
    Ids ids;
    for (std::int64_t i = rank; i < kNodes; i += 2) ids.push_back(i * 7919 % kNodes);
    Input input;
    add_to(input, NodeBatch{.ids = ids, .features = rows.array(ids)});
    return input;
  };
  const std::string transport = GENERATE("shm", "tcp");
  const Outcome outcome = partition_on_ranks(input_of, {.ranks = 2, .transport = transport});
  Ids all(kNodes);
  std::iota(all.rbegin(), all.rend(), 0);
  rows.check(fetch_on_ranks(outcome.whole, {all, all}, "", transport).features[1], all);
}

TEST_CASE("memory that is given away is freed as it is used, and no other is touched") {
  Ids ids(200'000);
  std::iota(ids.begin(), ids.end(), 1);
  Ids twice = ids;
  twice.insert(twice.end(), ids.begin(), ids.end());
  const Ids kept = twice;
  const auto index_of = [&](const std::function<EdgeBatch()>& batch) {
    const auto input_of = [&](int) {
      Input input;
      add_to(input, batch());
      return input;
    };
    return ids_in(partition_on_ranks(input_of, {.plain = false}).whole[0].edges().index);
  };
  const auto both_rows = [](const Array& index) { return EdgeBatch{{}, index[0], index[1]}; };
  const Shape shape = {2, std::ssize(ids)};

  const Array shared(twice, std::ssize(ids));
  CHECK((index_of([&] { return both_rows(shared); }) == kept));
  CHECK((ids_in(shared) == kept));
  CHECK((index_of([&] { return both_rows(Array::view({}, shape, twice.data())); }) == kept));
  CHECK((twice == kept));
  CHECK((index_of([&] {
           const Array once = ids;
           return EdgeBatch{{}, once, once.slice(0, once.rows())};
         }) == kept));

  // Pages that were handed back read as zeros.
  CHECK((index_of([&] {
           return both_rows(Array::adopt({}, shape, twice.data(), std::make_shared<int>()));
         }) == kept));
  CHECK(std::ranges::count(twice, 0) > std::ssize(twice) / 2);
}

TEST_CASE("tables that are given away are freed side by side, and not before their reverses go") {
  // Labels are let go when their last row has left, and pages that were handed back read as zeros.
  constexpr std::int64_t kRows = 400'000;
  const std::string buyer = GENERATE("a", "z");  // Before and after its reverse.
  const EdgeType type{buyer, "buys", "b"};
  Ids ids(kRows);
  std::iota(ids.begin(), ids.end(), 1);
  Ids sources = ids;
  Ids labels = ids;
  std::int64_t sources_gone_with_labels = 0;
  const auto input_of = [&](int) {
    const std::shared_ptr<void> watch(
        labels.data(), [&](void*) { sources_gone_with_labels = std::ranges::count(sources, 0); });
    Input input;
    add_to(input,
           NodeBatch{.type = "c", .labels = Array::adopt({}, {kRows}, labels.data(), watch)});
    add_to(
        input,
        EdgeBatch{type, Array::adopt({}, {kRows}, sources.data(), std::make_shared<int>()), ids});
    return input;
  };
  const Outcome outcome = partition_on_ranks(
      input_of, {.options = {.undirected = true, .chunk_bytes = 32 << 10}, .plain = false});
  CHECK(sources_gone_with_labels > kRows / 4);
  CHECK((ids_in(outcome.whole[0].edges(type).index[0]) == ids));
  CHECK((ids_in(outcome.whole[0].edges({"b", "rev_buys", buyer}).index[1]) == ids));
}

TEST_CASE("a result in the pages of its input is whole, and takes none that are shared") {
  constexpr std::int64_t kEdges = 700'001;
  constexpr std::size_t kBytes = kEdges * sizeof(NodeId);
  constexpr int kRanks = 3;
  void* const mapping =
      mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  REQUIRE(mapping != MAP_FAILED);
  const std::shared_ptr<void> unmap(mapping, [](void* start) { munmap(start, kBytes); });
  const std::span shared(static_cast<NodeId*>(mapping), kEdges);
  std::iota(shared.begin(), shared.end(), 0);

  // Edge e runs from a node of part e * e % 7 % 3 to node e.
  const auto source_of = [](NodeId edge) { return edge * edge % 7 % kRanks * kEdges; };
  const auto input_of = [&](int rank) {
    Ids edges(kEdges);
    std::iota(edges.begin(), edges.end(), rank * kEdges);
    Ids sources(kEdges);
    std::ranges::transform(edges, sources.begin(), source_of);
    Array ends = std::move(edges);
    if (rank == 0) ends = Array::adopt({}, {kEdges}, mapping, std::make_shared<int>());
    Input input;
    add_to(input, EdgeBatch{{}, std::move(sources), std::move(ends)});
    return input;
  };
  const Outcome outcome = partition_on_ranks(input_of, {.ranks = kRanks, .plain = false});
  REQUIRE(outcome.error == "");
  std::ranges::fill(shared, -1);
  for (const Part& part : outcome.whole) {
    Ids expected;
    for (NodeId edge = 0; edge < kRanks * kEdges; ++edge) {
      if (source_of(edge) == part.index * kEdges) expected.push_back(edge);
    }
    CHECK((ids_in(part.edges().index[0]) == Ids(expected.size(), part.index * kEdges)));
    CHECK((ids_in(part.edges().index[1]) == expected));
  }
}

TEST_CASE("a stream may use one buffer for every batch, and its failure fails every rank") {
  const auto input_with = [](std::int64_t batches) {
    Input input;
    auto stream = [batches, ends = Ids{-1, 0}]() mutable -> std::optional<Batch> {
      if (++ends[0] == 5) throw std::runtime_error("the database went away");
      if (ends[0] == batches) return std::nullopt;
      return EdgeBatch{{}, Array::view({}, {1}, &ends[0]), Array::view({}, {1}, &ends[1])};
    };
    input.add_stream(rondo::moved(stream));
    return input;
  };
  CHECK(partition_input(input_with(3)).parts ==
        PlainParts{{{"0", "1", "2"}, {0, 1, 2}, {0, 0, 0}}});
  CHECK(partition_on_ranks([&](int rank) { return input_with(4 + rank); }, {.ranks = 2}).error ==
        "the database went away");
  CHECK(partition_input(Input(), {.ranks = 2}).parts == PlainParts(2));
}

TEST_CASE("rows that are missing, repeated or unlike the others fail every rank") {
  const Rows pair{DType::of<float>(), {2}};
  const auto users = [&](const Ids& ids) { return NodeBatch{"user", ids, pair.array(ids)}; };
  CHECK(error_of({{users({0, 1})}, {users({3, 2})}}) == "");
  CHECK(error_of({{users({0, 1})}, {users({3, 1})}}) ==
        "rank 1: user node 1 is given twice; it already has a row from rank 0");
  CHECK_THAT(
      error_of({{users({0, 1})}, {users({3, 4})}}),
      contains("rank 1 has id 4 in row 1 of the node ids of its user nodes, but there are 4"));
  CHECK_THAT(error_of({{users({0, -1})}, {}}), contains("rank 0 has id -1"));
  CHECK(error_of({{users({0, 1, 2})}, {NodeBatch{"user", Ids{2, 0}, {}, Ids{7, 7}}}}) ==
        "no rank gives user node 1 its node_labels");
  CHECK(error_of({{users({0, 1, 2})}, {NodeBatch{"user", {}, {}, Ids{7, 7}}}}) ==
        "there are 2 rows in node_labels, but 3 user nodes");

  const NodeBatch wider{"user", Ids{1}, Rows{DType::of<float>(), {3}}.array({1})};
  const NodeBatch doubles{"user", Ids{1}, Rows{DType::of<double>(), {2}}.array({1})};
  CHECK(error_of({{users({0})}, {}, {wider}}) ==
        "ranks disagree on the user nodes\n  rank 0  node ids, node_features of 2 x <f4\n"
        "  rank 2  node ids, node_features of 3 x <f4");
  CHECK_THAT(error_of({{users({0})}, {doubles}}), contains("2 x <f8"));
  CHECK_THAT(error_of({{users({0}), doubles}, {}}),
             contains("rank 0 has batches of user nodes that differ"));
  CHECK_THAT(error_of({{users({0, 1})}, {NodeBatch{"user", Ids{1}, pair.array({1}), Ids{7}}}}),
             contains("user/node_features is given in two ways"));

  const EdgeBatch plain{{}, Ids{0}, Ids{0}};
  CHECK_THAT(error_of({{plain}, {EdgeBatch{{}, Ids{0}, Ids{0}, pair.array({1})}}}),
             contains("ranks disagree on the edges"));
  CHECK_THAT(error_of({{plain}, {EdgeBatch{{}, Ids{-5}, Ids{0}}}}), contains("rank 1 has id -5"));
  CHECK_THAT(error_of({{EdgeBatch{{}, std::vector{0.5}, Ids{0}}}}), contains("sources of <f8"));
  CHECK_THAT(error_of({{plain}, {users({0})}}), contains("must all have names, or none"));
}

TEST_CASE("an array refuses a shape, a type or a row that it cannot have") {
  const Array array(std::vector<float>(6), 3);
  CHECK(array[1].shape() == Shape{3});
  CHECK_THROWS_WITH(array.values<double>(), contains("holds <f4, not <f8"));
  CHECK_THROWS_WITH(array.slice(1, 2), contains("an array of 2 rows"));
  CHECK_THROWS_WITH(array[0][0], contains("needs a dimension"));
  CHECK_THROWS_WITH(Array(Ids(5), 2), contains("do not make rows of 2"));
  CHECK_THROWS_WITH(Array::view({}, {-1}, nullptr), contains("-1 rows"));
  CHECK_THROWS_WITH(DType::from_numpy("<i3"), contains("not a numeric type"));
}

TEST_CASE("the cases of GiGL's partitioner give their expected parts") {
  const auto path = shared_file("graphs/gigl_cases.json");
  if (!path) return;
  const nlohmann::json cases = nlohmann::json::parse(read_file(*path));
  const std::map<std::string, Role> roles = {
      {"edges", Role::message}, {"positive", Role::positive}, {"negative", Role::negative}};
  const auto tenths = [](const Ids& ids, int width) {
    std::vector<float> rows;
    for (const std::int64_t id : ids) rows.insert(rows.end(), width, static_cast<float>(id) / 10);
    return Array(rows, width);
  };

  const auto input_of = [&](int rank) {
    const nlohmann::json& own = cases["input_by_rank"][rank];
    Input input;
    for (const std::string type : {"user", "item"}) {
      const Ids ids = own["node_ids"][type];
      add_to(input, NodeBatch{type, ids, tenths(ids, type == "user" ? 2 : 1), ids});
      for (const auto& [key, role] : roles) {
        const std::vector<Ids> ends = own[key]["user,to," + type];
        EdgeBatch edges{{"user", "to", type, role}, ends[0], ends[1]};
        if (role == Role::message && type == "user") edges.features = tenths(ends[0], 2);
        input.add(edges);
      }
    }
    return input;
  };
  const End by = GENERATE(End::source, End::destination);
  const Outcome outcome = partition_on_ranks(input_of, {.ranks = 2, .options = {.by = by}});
  REQUIRE(outcome.whole.size() == 2);

  for (const Part& part : outcome.whole) {
    const nlohmann::json& expected =
        cases[by == End::source ? "expected_by_src" : "expected_by_dst"][part.index];
    for (const std::string type : {"user", "item"}) {
      const NodePart& nodes = part.nodes(type);
      CHECK(nodes.book.bounds() == cases["node_bounds"][type].get<Ids>());
      Ids own(nodes.book.size(part.index));
      std::iota(own.begin(), own.end(), nodes.book.begin(part.index));
      CHECK(ids_in(*nodes.labels) == own);
      CHECK(bytes_in(*nodes.features) == bytes_in(tenths(own, type == "user" ? 2 : 1)));
      for (const auto& [key, role] : roles) {
        const std::vector<Ids> ends = expected[key]["user,to," + type];
        const EdgePart& edges = part.edges({"user", "to", type, role});
        CHECK(std::vector{ids_in(edges.index[0]), ids_in(edges.index[1])} == ends);
        REQUIRE(edges.features.has_value() == (role == Role::message && type == "user"));
        if (edges.features) CHECK(bytes_in(*edges.features) == bytes_in(tenths(ends[0], 2)));
      }
    }
  }
}
