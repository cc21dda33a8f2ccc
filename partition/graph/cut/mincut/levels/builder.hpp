#pragma once
// Makes graphs from arcs that start out on any rank, in any order.
#include <rondo/partition/graph/cut/mincut/levels/level.hpp>

namespace rondo::graph::detail::mincut {

struct Arc {
  Arc() {}  // NOLINT: room for arcs is not zeroed.
  Arc(Node from, Node to, Weight cost) : tail(from), head(to), weight(cost) {}

  Node tail;
  Node head;
  Weight weight;
};

/// Chooses ranges of ids that give the ranks about equally many nodes and arcs.
class ArcHistogram {
 public:
  explicit ArcHistogram(std::int64_t nodes);
  void count(Node id, std::int64_t arcs) { arcs_[id >> shift_] += arcs; }
  Task<RangeBook> divide(Context& context);

 private:
  std::int64_t nodes_;
  int shift_;
  /// For each run of 2^shift ids.
  Numbers arcs_;
};

/// Writes arcs straight into their rows, and then merges repeats.
///
/// A hub that is to get more than `longest` arcs keeps a sample of that many, which together weigh
/// as much as all did. Its neighbours keep their arcs to it. So one rank never holds a whole star.
class RowBuilder {
 public:
  /// The rows are those of the ids from `first` on. Each gets at most its `room` of arcs, which is
  /// `total` over all ranks. Unless `weighted`, all weigh 1.
  RowBuilder(Node first, Numbers room, std::int64_t total, bool weighted);

  void add(std::span<const Arc> arcs);
  /// Gives a graph with no loads yet.
  Graph finish();

 private:
  void sample(Node row, const Arc& arc);

  Node first_;
  std::int64_t longest_;
  Graph graph_;
  /// For each row, the place of its next arc, or `kHub`.
  Numbers next_;
};

/// Each rank's rows, by `book`, of the graph in which `image` has renamed each row of `level`.
/// Nodes with one image merge, and so do their loads. `list_arcs(rows, outbox)` sends the new arcs
/// of some rows to their tails' ranks, and `most(row)` bounds how many they are.
Task<Graph> regroup(Context& context, const Level& level, std::span<const Node> image,
                    const RangeBook& book, std::function<std::int64_t(Node row)> most,
                    std::function<void(std::span<const Node>, Outbox<Arc>&)> list_arcs);

/// For `stream`: calls `visit(rows, outbox)` on the rows of `level`, some at a time.
template <class Record, class Visit>
auto by_rows(const Level& level, Visit visit) {
  return [&level, visit, next = Node{0}](Outbox<Record>& outbox) mutable {
    const std::vector<Node> rows = level.some_rows(next);
    visit(rows, outbox);
    return !rows.empty();
  };
}

/// Appends `make(value, weight)` for each neighbour, unless that is a loop or weighs nothing.
template <class T, class Make>
void append_arcs(const Neighbours<T>& neighbours, std::vector<Arc>& arcs, Make make) {
  arcs.resize(arcs.size() + neighbours.values.size());
  Arc* next = arcs.data() + arcs.size() - neighbours.values.size();
  neighbours.each([&](const T& value, Weight weight) {
    const Arc arc = *next = make(value, weight);
    next += int{arc.head != arc.tail} & int{arc.weight != 0};
  });
  arcs.resize(next - arcs.data());
}

}  // namespace rondo::graph::detail::mincut
