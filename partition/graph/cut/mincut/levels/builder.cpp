#include <rondo/partition/graph/cut/mincut/levels/builder.hpp>
#include <rondo/partition/graph/cut/mincut/levels/ratings.hpp>

#include <numeric>

namespace rondo::graph::detail::mincut {
namespace {

constexpr std::int64_t kHub = -1;

/// Something to add to one column of a node.
struct Amount {
  Node id;
  int column;
  std::int64_t amount;
};

}  // namespace

ArcHistogram::ArcHistogram(std::int64_t nodes)
    : nodes_(nodes),
      shift_(std::max<int>(std::bit_width(static_cast<std::uint64_t>(nodes)), 16) - 16),
      arcs_((nodes >> shift_) + 1) {}

Task<RangeBook> ArcHistogram::divide(Context& context) {
  // What a node costs, in arcs.
  constexpr std::int64_t kNodeCost = 8;
  co_await context.world().allreduce(arcs_);
  for (std::int64_t& cost : arcs_) cost += kNodeCost << shift_;
  const RangeBook runs = RangeBook::of_sizes(std::move(arcs_));
  const RangeBook shares = RangeBook::even(runs.total(), context.size());
  Numbers bounds;
  for (int rank = 0; rank < context.size(); ++rank) {
    const std::int64_t last = runs.owner(std::max<std::int64_t>(shares.end(rank) - 1, 0));
    bounds.push_back(std::min(nodes_, (last + 1) << shift_));
  }
  co_return RangeBook(std::move(bounds));
}

RowBuilder::RowBuilder(Node first, Numbers room, std::int64_t total, bool weighted)
    : first_(first),
      longest_(std::max<std::int64_t>(1 << 17, total / 256)),
      next_(std::move(room)) {
  graph_.starts.reserve(next_.size() + 1);
  for (std::int64_t& next : next_) {
    const std::int64_t start = graph_.starts.back();
    graph_.starts.push_back(start + std::min(next, longest_));
    weighted = weighted || next > longest_;
    next = next > longest_ ? kHub : start;
  }
  graph_.heads.resize(graph_.starts.back());
  if (weighted) graph_.weights.resize(graph_.starts.back());
}

void RowBuilder::add(std::span<const Arc> arcs) {
  for (std::size_t i = 0; i < arcs.size(); ++i) {
    if (i + 64 < arcs.size()) {
      __builtin_prefetch(&next_[arcs[i + 64].tail - first_]);
      __builtin_prefetch(graph_.heads.data() + std::max(next_[arcs[i + 32].tail - first_], 0L));
    }
    const Arc& arc = arcs[i];
    std::int64_t& next = next_[arc.tail - first_];
    if (next == kHub) {
      sample(arc.tail - first_, arc);
      continue;
    }
    if (!graph_.weights.empty()) graph_.weights[next] = arc.weight;
    graph_.heads[next++] = arc.head;
  }
}

// Each head has its slot, which keeps the one with the lowest hash, and the weight of all.
void RowBuilder::sample(Node row, const Arc& arc) {
  const std::uint64_t lot = hash(arc.tail, arc.head);
  const std::int64_t slot = graph_.starts[row] + static_cast<std::int64_t>(lot % longest_);
  Weight& weight = graph_.weights[slot];
  if (weight == 0 || lot < hash(arc.tail, graph_.heads[slot])) graph_.heads[slot] = arc.head;
  weight = saturated(std::int64_t{weight} + arc.weight);
}

Graph RowBuilder::finish() {
  auto& [starts, heads, weights, constraints, loads] = graph_;
  Ratings ratings;
  std::int64_t kept = 0;
  for (Node row = 0; row < graph_.rows(); ++row) {
    const std::int64_t start = std::exchange(starts[row], kept);
    const std::int64_t end = next_[row] == kHub ? starts[row + 1] : next_[row];
    ratings.reset(end - start);
    for (std::int64_t arc = start; arc < end; ++arc) {
      const Weight weight = weights.empty() ? 1 : weights[arc];
      if (weight > 0) ratings.add(heads[arc], weight);
    }
    if (weights.empty() && std::ssize(ratings.entries()) < end - start) {
      weights.resize(heads.size(), 1);
    }
    for (const Ratings::Entry& entry : ratings.entries()) {
      if (!weights.empty()) weights[kept] = saturated(entry.weight);
      heads[kept++] = entry.key;
    }
  }
  starts.back() = kept;
  next_ = Numbers();
  graph_.trim();
  return std::move(graph_);
}

Task<Graph> regroup(Context& context, const Level& level, std::span<const Node> image,
                    const RangeBook& book, std::function<std::int64_t(Node row)> most,
                    std::function<void(std::span<const Node>, Outbox<Arc>&)> list_arcs) {
  constexpr int kRoom = -1;
  const int constraints = level.graph.constraints;
  const auto first = static_cast<Node>(book.begin(context.rank()));
  Numbers room;
  Numbers loads;
  co_await context.step([&] {
    room.resize(book.size(context.rank()));
    loads.resize(room.size() * constraints);
  });

  std::int64_t own_arcs = 0;
  const auto count = [&](std::span<const Node> rows, Outbox<Amount>& outbox) {
    for (const Node row : rows) {
      const Node id = image[row];
      std::vector<Amount>& amounts = outbox[book.owner(id)];
      own_arcs += amounts.emplace_back(Amount{id, kRoom, most(row)}).amount;
      for (int i = 0; i < constraints; ++i) amounts.push_back({id, i, level.graph.load(row)[i]});
    }
  };
  const auto add = [&](std::span<const Amount> amounts) {
    for (const auto& [id, column, amount] : amounts) {
      const std::size_t row = id - first;
      (column == kRoom ? room[row] : loads[row * constraints + column]) += amount;
    }
  };
  co_await stream<Amount>(context, by_rows<Amount>(level, count), add);

  const std::int64_t total = co_await context.sum(own_arcs);
  std::optional<RowBuilder> builder;
  co_await context.step([&] { builder.emplace(first, std::move(room), total, true); });
  co_await stream<Arc>(context, by_rows<Arc>(level, std::cref(list_arcs)),
                       [&](std::span<const Arc> arcs) { builder->add(arcs); });
  Graph graph;
  co_await context.step([&] { graph = builder->finish(); });
  graph.constraints = constraints;
  graph.loads = std::move(loads);
  co_return graph;
}

}  // namespace rondo::graph::detail::mincut
