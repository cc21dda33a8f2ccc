#include <rondo/partition/graph/columns/naming.hpp>
#include <rondo/partition/graph/columns/rows.hpp>
#include <rondo/partition/graph/cut/mincut/finest.hpp>
#include <rondo/partition/graph/cut/mincut/levels/builder.hpp>

#include <numeric>

namespace rondo::graph::detail::mincut {
namespace {

class FinestLevel {
 public:
  FinestLevel(Context& context, const RawGraph& graph, const Offsets& offsets, EdgeReader edges)
      : context_(context), graph_(graph), offsets_(offsets), edges_(std::move(edges)) {}

  Task<Level> make(std::int64_t nodes, const std::vector<Constraint>& constraints) {
    co_await choose_ranges(nodes);
    Graph graph = co_await gather_arcs();
    graph.constraints = static_cast<int>(constraints.size());
    co_await context_.step([&] { graph.loads.resize(graph.rows() * constraints.size()); });
    for (std::size_t i = 0; i < constraints.size(); ++i) {
      const Numbers loads = co_await loads_of(constraints[i]);
      for (std::size_t row = 0; row < loads.size(); ++row) {
        graph.loads[row * constraints.size() + i] = loads[row];
      }
    }
    co_return co_await Level::make(context_, book_, std::move(graph));
  }

 private:
  /// Calls `visit(tail, head, weight)` on the arcs of the next block, if there is one.
  template <class Visit>
  bool next_arcs(Visit visit, int one_in = 1) {
    if (!edges_.next(one_in)) return false;
    const bool both_ways = !edges_.is_symmetric() || edges_.is_mirrored();
    for (std::size_t i = 0; i < edges_.weights.size(); ++i) {
      const Node source = edges_.ends[0][i];
      const Node destination = edges_.ends[1][i];
      const Weight weight = edges_.weights[i];
      if (source == destination || weight == 0) continue;
      visit(source, destination, weight);
      if (both_ways) visit(destination, source, weight);
    }
    return true;
  }

  Task<> choose_ranges(std::int64_t nodes) {
    ArcHistogram histogram(nodes);
    // A sample will do, as the ranges do not affect the result.
    constexpr int kOneIn = 16;
    const auto count = [&](Node tail, Node, Weight) { histogram.count(tail, kOneIn); };
    co_await context_.step([&] {
      while (next_arcs(count, kOneIn)) continue;
    });
    book_ = co_await histogram.divide(context_);
    first_ = static_cast<Node>(book_.begin(context_.rank()));
  }

  /// How often each row is named, by all ranks. `name(say)` calls `say(id)` for some, and gives
  /// false once it has none.
  template <class Name>
  Task<Numbers> tally(Name name) {
    Numbers counts;
    co_await context_.step([&] { counts.resize(book_.size(context_.rank())); });
    const auto fill = [&](Outbox<Node>& outbox) {
      return name([&](Node id) { outbox[book_.owner(id)].push_back(id); });
    };
    co_await stream<Node>(context_, fill, [&](std::span<const Node> ids) {
      for (const Node id : ids) ++counts[id - first_];
    });
    co_return counts;
  }

  Task<Graph> gather_arcs() {
    Numbers degrees = co_await tally(
        [&](auto say) { return next_arcs([&](Node tail, Node, Weight) { say(tail); }); });
    const std::int64_t total = co_await context_.sum(std::reduce(degrees.begin(), degrees.end()));
    std::optional<RowBuilder> builder;
    co_await context_.step(
        [&] { builder.emplace(first_, std::move(degrees), total, edges_.is_weighted()); });
    const auto fill = [&](Outbox<Arc>& outbox) {
      return next_arcs([&](Node tail, Node head, Weight weight) {
        outbox[book_.owner(tail)].push_back({tail, head, weight});
      });
    };
    co_await stream<Arc>(context_, fill, [&](std::span<const Arc> arcs) { builder->add(arcs); });
    Graph graph;
    co_await context_.step([&] { graph = builder->finish(); });
    co_return graph;
  }

  Task<Numbers> loads_of(const Constraint& constraint) {
    if (constraint.kind == Balance::edges) co_return co_await stored_edges();
    if (constraint.kind == Balance::training) co_return co_await training_nodes(constraint.type);
    Numbers loads;
    co_await context_.step([&] {
      loads.resize(book_.size(context_.rank()), 1);
      if (constraint.kind == Balance::nodes) return;
      const std::uint64_t count = *graph_.nodes.at(constraint.type).naming.count;
      const Node offset = offsets_.at(constraint.type);
      for (Node row = 0; row < loads.size(); ++row)
        loads[row] = first_ + row - offset < count ? 1 : 0;
    });
    co_return loads;
  }

  /// The edges that each node brings to its part, loops and repeats included.
  Task<Numbers> stored_edges() {
    const std::size_t by = context_.options().by == End::source ? 0 : 1;
    return tally([this, by](auto say) {
      if (!edges_.next()) return false;
      for (std::size_t i = 0; i < edges_.weights.size(); ++i) {
        say(edges_.ends[by][i]);
        if (edges_.is_mirrored() && edges_.ends[0][i] != edges_.ends[1][i])
          say(edges_.ends[1 - by][i]);
      }
      return true;
    });
  }

  Task<Numbers> training_nodes(const std::string& type) {
    const std::string name = node_array_key(kTrainMask);
    const NodeTable* table = graph_.nodes.at(type).table_with(name);
    return tally([table, mask = table->arrays.at(name), offset = offsets_.at(type),
                  row = std::int64_t{0}, buffer = ByteVector()](auto say) mutable {
      std::vector<double> marks(std::min(kBlockRows, mask->rows() - row));
      if (marks.empty()) return false;
      to_reals(mask->format(), mask->read(row, std::ssize(marks), buffer), 0, marks);
      const auto ids = table->keys.ids->ids(row, std::ssize(marks), buffer);
      for (std::size_t i = 0; i < ids.size(); ++i) {
        if (marks[i] > 0) say(static_cast<Node>(ids[i]) + offset);
      }
      row += std::ssize(marks);
      return true;
    });
  }

  Context& context_;
  const RawGraph& graph_;
  const Offsets& offsets_;
  EdgeReader edges_;
  RangeBook book_;
  Node first_ = 0;
};

}  // namespace

Task<Level> finest_level(Context& context, const RawGraph& graph, const Offsets& offsets,
                         std::int64_t nodes, const std::vector<Constraint>& constraints) {
  FinestLevel maker(context, graph, offsets, co_await EdgeReader::open(context, graph, offsets));
  co_return co_await maker.make(nodes, constraints);
}

}  // namespace rondo::graph::detail::mincut
