#include <rondo/partition/graph/columns/held.hpp>
#include <rondo/partition/graph/columns/naming.hpp>
#include <rondo/partition/graph/cut/mincut/finest.hpp>
#include <rondo/partition/graph/cut/mincut/mincut.hpp>
#include <rondo/partition/graph/cut/mincut/multilevel.hpp>

#include <fmt/core.h>

#include <cmath>

namespace rondo::graph::detail {
namespace mincut {
namespace {

std::string in_words(const Constraint& constraint) {
  if (constraint.kind == Balance::edges) return "edges";
  return (constraint.kind == Balance::training ? "training " : "") +
         nodes_in_words(constraint.type);
}

std::vector<Constraint> constraints_of(Context& context, const RawGraph& graph) {
  const Balance balance = context.options().balance;
  std::vector<Constraint> constraints;
  if (has(balance, Balance::nodes) || !has(balance, Balance::edges))
    constraints.push_back({Balance::nodes});
  if (has(balance, Balance::edges)) constraints.push_back({Balance::edges});
  bool trains = false;
  for (const auto& [type, nodes] : graph.nodes) {
    if (has(balance, Balance::types) &&
        (graph.nodes.size() > 1 || constraints[0].kind != Balance::nodes)) {
      constraints.push_back({Balance::types, type});
    }
    const NodeTable* const table = nodes.table_with(node_array_key(kTrainMask));
    if (table == nullptr || !has(balance, Balance::training)) continue;
    const RowFormat& format = table->arrays.at(node_array_key(kTrainMask))->format();
    if (format.bytes() != format.type.bytes) {
      context.refuse(fmt::format("the {} of the {} must have one number a node, not {}", kTrainMask,
                                 nodes_in_words(type), format.words()));
    }
    constraints.push_back({Balance::training, type});
    trains = true;
  }
  if (has(balance, Balance::training) && !trains) {
    context.refuse(
        fmt::format("to balance training nodes, give the nodes an array called {}", kTrainMask));
  }
  return constraints;
}

/// Says which loads are not within the imbalance, where rounding does not explain it.
Task<> report_balance(Context& context, const Level& level, const std::vector<Block>& blocks,
                      int parts, const std::vector<Constraint>& constraints) {
  Numbers heaviest = level.graph.heaviest();
  co_await context.world().allreduce(heaviest, max);
  for (std::size_t i = 0; i < constraints.size(); ++i) {
    Numbers loads(parts);
    for (Node row = 0; row < blocks.size(); ++row) loads[blocks[row]] += level.graph.load(row)[i];
    co_await context.world().allreduce(loads);
    const auto most = static_cast<double>(std::ranges::max(loads));
    const double mean = static_cast<double>(RangeBook::of_sizes(loads).total()) / parts;
    const double allowed = std::max(std::ceil(mean), mean * (1 + context.options().imbalance));
    if (most <= allowed) continue;
    context.progress.say(fmt::format(
        "the fullest part has {:.3f} times the mean of {}, which is beyond the imbalance: {}",
        most / mean, in_words(constraints[i]),
        heaviest[i] > allowed ? fmt::format("one node alone has {}", heaviest[i])
                              : "no way was found to do better"));
  }
}

Task<> choose(Context& context, RawGraph& graph, int parts) {
  Offsets offsets;
  std::int64_t nodes = 0;
  for (const auto& [type, set] : graph.nodes) {
    offsets[type] = static_cast<Node>(nodes);
    nodes += *set.naming.count;
    if (nodes >= UINT32_MAX)
      context.refuse("mincut takes fewer than 2^32 - 1 nodes, of all types together");
  }
  const std::vector<Constraint> constraints = constraints_of(context, graph);
  context.progress.begin("gathering level 0");
  const Level level = co_await finest_level(context, graph, offsets, nodes, constraints);
  const std::vector<Block> blocks = co_await cut_level(context, level, parts);
  co_await report_balance(context, level, blocks, parts, constraints);

  const Array own(blocks);
  for (auto& [type, set] : graph.nodes) {
    const auto row_at = [&](std::int64_t id) {
      return std::clamp<std::int64_t>(id - level.id_of(0), 0, own.rows());
    };
    const std::int64_t first = row_at(offsets[type]);
    const auto column = std::make_shared<HeldColumn>(RowFormat());
    column->keep(own.slice(first, row_at(offsets[type] + *set.naming.count) - first));
    set.owners = {.in_order = true, .arrays = {{"", column}}, .what = "the cut"};
  }
}

}  // namespace
}  // namespace mincut

Task<> choose_owners(Context& context, RawGraph& graph, int parts) {
  const bool on_loop = std::exchange(context.worker.stays_on_loop, false);
  co_await mincut::choose(context, graph, parts);
  context.worker.stays_on_loop = on_loop;
}

}  // namespace rondo::graph::detail
