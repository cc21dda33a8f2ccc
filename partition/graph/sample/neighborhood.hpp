#pragma once
#include <rondo/partition/graph/sample/id_index.hpp>
#include <rondo/partition/graph/sample/plan.hpp>
#include <rondo/partition/graph/sample/recycler.hpp>
#include <rondo/partition/graph/sample/routing.hpp>

namespace rondo::graph::detail {

using Seeds = std::map<std::string, Numbers>;

/// One hop along one relation: what is asked of each owner, and its answer.
struct Step {
  DrawRule rule;
  /// The rows of the nodes whose edges are drawn.
  std::int64_t first = 0;
  std::int64_t count = 0;
  Routing routing;
  std::vector<Drawn> answers;
};

/// The nodes and edges of a sample as it grows. It does not ask anyone, or wait.
class Neighborhood {
 public:
  /// Throws `Code::invalid_argument` for a seed that does not exist.
  Neighborhood(const Catalog& catalog, const SamplePlan& plan, const Seeds& seeds,
               std::uint64_t random_seed);

  /// Takes in the answers to the steps that it gave last, and gives the next, if there are any
  /// more.
  std::optional<std::span<Step>> advance();
  /// After that: the subgraph, whose arrays of rows have their sizes but are not yet filled in.
  Subgraph assemble(ArrayRecycler& recycler) const;
  /// Whether an id can stand twice among the nodes or edges of that set.
  bool may_repeat(std::size_t set) const;

 private:
  void add_step(DrawRule rule, std::int64_t first);
  void absorb(bool adds_nodes);
  void write_edges(std::size_t relation, ArrayRecycler& recycler, SampledEdges& edges) const;

  const Catalog& catalog_;
  const SamplePlan& plan_;
  std::uint64_t random_seed_;
  bool seeds_repeat_ = false;
  /// For each node type.
  std::vector<IdIndex> nodes_;
  std::vector<Numbers> counts_;
  /// Once absorbed, their sources are rows, or -1 for a node that is not in the sample.
  std::vector<Step> steps_;
  std::size_t absorbed_ = 0;
  std::size_t hop_ = 0;
};

}  // namespace rondo::graph::detail
