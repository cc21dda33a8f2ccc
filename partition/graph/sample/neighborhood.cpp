#include <rondo/partition/graph/columns/rows.hpp>
#include <rondo/partition/graph/ids/names.hpp>
#include <rondo/partition/graph/sample/neighborhood.hpp>
#include <rondo/runtime/base/hash.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

#include <numeric>

namespace rondo::graph::detail {
namespace {

/// The edges of one node, within an answer.
struct EdgeRun {
  const Drawn* answer = nullptr;
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

std::vector<EdgeRun> runs_by_row(const Step& step) {
  std::vector<EdgeRun> runs(step.count);
  for (std::size_t owner = 0; owner < step.answers.size(); ++owner) {
    const Drawn& answer = step.answers[owner];
    const Numbers& rows = step.routing.by_owner[owner].rows;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      runs[rows[i]] = {&answer, i == 0 ? 0 : answer.ends[i - 1], answer.ends[i]};
    }
  }
  for (const auto& [row, first] : step.routing.repeats) runs[row] = runs[first];
  return runs;
}

template <class Holder>
void make_room(Holder& holder, std::int64_t rows, ArrayRecycler& recycler) {
  for (Array* array : row_arrays(holder)) *array = recycler.make(format_of(*array), rows);
}

}  // namespace

Neighborhood::Neighborhood(const Catalog& catalog, const SamplePlan& plan, const Seeds& seeds,
                           std::uint64_t random_seed)
    : catalog_(catalog), plan_(plan), random_seed_(random_seed) {
  for (std::size_t type = 0; type < catalog.node_types(); ++type) {
    nodes_.emplace_back(catalog.sets()[type].book.total());
  }
  for (const auto& [name, ids] : seeds) {
    const std::size_t type = catalog.set_of(name);
    const std::int64_t total = catalog.sets()[type].book.total();
    if (const std::size_t bad = first_outside(ids, total); bad < ids.size()) {
      throw Error(Code::invalid_argument, fmt::format("the seed {} is not among the {} {}",
                                                      ids[bad], total, nodes_in_words(name)));
    }
    nodes_[type].reserve(ids.size());
    for (const NodeId id : ids) {
      seeds_repeat_ |= nodes_[type].find(id) >= 0;
      nodes_[type].append(id);
    }
  }
  counts_.resize(nodes_.size());
}

std::optional<std::span<Step>> Neighborhood::advance() {
  const std::size_t hop = hop_++;
  absorb(hop <= plan_.hops.size());
  if (hop < plan_.hops.size()) {
    for (DrawRule rule : plan_.hops[hop]) {
      const std::array<std::uint64_t, 3> key{random_seed_, hop, rule.relation};
      rule.seed = rondo::detail::stable_hash(std::as_bytes(std::span(key)));
      const std::size_t type = catalog_.relations()[rule.relation].destination;
      add_step(rule, std::ssize(nodes_[type].ids()) - counts_[type].back());
    }
  } else if (hop == plan_.hops.size() && plan_.induced) {
    steps_.clear();
    absorbed_ = 0;
    for (std::size_t relation = 0; relation < catalog_.relations().size(); ++relation) {
      add_step({.relation = relation, .fanout = -1}, 0);
    }
  } else {
    return std::nullopt;
  }
  return std::span(steps_).subspan(absorbed_);
}

void Neighborhood::add_step(DrawRule rule, std::int64_t first) {
  const std::size_t type = catalog_.relations()[rule.relation].destination;
  const auto ids =
      std::span(nodes_[type].ids()).subspan(first, rule.fanout == 0 ? 0 : std::dynamic_extent);
  Step& step = steps_.emplace_back();
  step = {rule, first, std::ssize(ids), Routing(catalog_.sets()[type].book, ids, seeds_repeat_)};
  step.answers.resize(step.routing.by_owner.size());
}

void Neighborhood::absorb(bool adds_nodes) {
  for (; absorbed_ < steps_.size(); ++absorbed_) {
    Step& step = steps_[absorbed_];
    IdIndex& nodes = nodes_[catalog_.relations()[step.rule.relation].source];
    std::size_t edges = 0;
    for (const Drawn& answer : step.answers) edges += answer.sources.size();
    nodes.reserve(adds_nodes ? edges : 0);
    for (Drawn& answer : step.answers) {
      for (NodeId& node : answer.sources) node = adds_nodes ? nodes.add(node) : nodes.find(node);
    }
  }
  for (std::size_t type = 0; adds_nodes && type < nodes_.size(); ++type) {
    Numbers& counts = counts_[type];
    counts.push_back(std::ssize(nodes_[type].ids()) - std::reduce(counts.begin(), counts.end()));
  }
}

bool Neighborhood::may_repeat(std::size_t set) const {
  return seeds_repeat_ || (set >= nodes_.size() && plan_.replace);
}

Subgraph Neighborhood::assemble(ArrayRecycler& recycler) const {
  const Part& part = catalog_.parts()[0];
  Subgraph subgraph;
  for (const auto& [name, like] : part.node_types) {
    const std::size_t type = subgraph.node_types.size();
    const Numbers& ids = nodes_[type].ids();
    SampledNodes& nodes = subgraph.node_types[name];
    nodes = {recycler.make({}, std::ssize(ids)), counts_[type], like.features, like.labels,
             like.arrays};
    if (catalog_.has_names()) nodes.names = like.names;
    std::ranges::copy(ids, writable<NodeId>(nodes.nodes).begin());
    make_room(nodes, std::ssize(ids), recycler);
  }
  for (const Relation& relation : catalog_.relations()) {
    const EdgePart& like = part.edges(relation.type);
    SampledEdges& edges = subgraph.edge_types[relation.type];
    edges = {.features = like.features, .ids = like.ids};
    write_edges(relation.set - nodes_.size(), recycler, edges);
    make_room(edges, edges.edges.rows(), recycler);
  }
  return subgraph;
}

void Neighborhood::write_edges(std::size_t relation, ArrayRecycler& recycler,
                               SampledEdges& edges) const {
  std::vector<std::pair<std::int64_t, std::vector<EdgeRun>>> hops;
  for (const Step& step : steps_) {
    if (step.rule.relation != relation) continue;
    std::int64_t& count = edges.counts.emplace_back();
    for (const auto& [answer, begin, end] :
         hops.emplace_back(step.first, runs_by_row(step)).second) {
      const auto sources = answer->sources.begin();
      count += end - begin - (plan_.induced ? std::count(sources + begin, sources + end, -1) : 0);
    }
  }
  const std::int64_t total = std::reduce(edges.counts.begin(), edges.counts.end());
  if (plan_.induced) edges.counts.clear();
  edges.index = recycler.make({{}, {total}}, 2);
  edges.edges = recycler.make({}, total);

  std::int64_t* source = writable<std::int64_t>(edges.index).data();
  std::int64_t* destination = source + total;
  std::int64_t* id = writable<std::int64_t>(edges.edges).data();
  for (const auto& [first, runs] : hops) {
    for (std::int64_t row = 0; row < std::ssize(runs); ++row) {
      const auto [answer, begin, end] = runs[row];
      for (std::int64_t i = begin; i < end; ++i) {
        if (answer->sources[i] < 0) continue;
        *source++ = answer->sources[i];
        *destination++ = first + row;
        *id++ = answer->edges[i];
      }
    }
  }
}

}  // namespace rondo::graph::detail
