#pragma once
#include <rondo/partition/graph/cut/mincut/levels/graph.hpp>
#include <rondo/partition/graph/shuffle/records.hpp>

namespace rondo::graph::detail::mincut {

/// One rank's share of one level of the graph: a range of nodes, their arcs, and the *halo* of
/// other ranks' nodes that those lead to.
///
/// A node has an *id* in the whole level, a *row* if it is this rank's, and an *index* among all
/// that this rank knows, which is what heads are. All three are in the same order.
class Level {
 public:
  /// `graph` has the rows that `book` gives this rank, with ids for heads.
  static Task<Level> make(Context& context, RangeBook book, Graph graph);

  std::int64_t nodes() const { return book.total(); }
  Node index_of(Node row) const { return first_ + row; }
  Node row_of(Node id) const { return id - first_id_; }
  Node id_of(Node row) const { return first_id_ + row; }
  /// The elements of the rows, in an array that has one for each index.
  template <class T>
  std::span<T> own(std::vector<T>& by_index) const {
    return std::span(by_index).subspan(first_, graph.rows());
  }

  /// The rows from `next` on that are about as much work as is done at once. It advances `next`.
  std::vector<Node> some_rows(Node& next) const;
  /// As `Graph::for_rows`, for all of them.
  template <class T, class Visit>
  void for_all_rows(const std::vector<T>& by_index, Visit visit) const {
    for (Node next = 0; next < graph.rows();) graph.for_rows(some_rows(next), by_index, visit);
  }

  /// Copies the values of `rows`, which rise, to the ranks that have them in their halos.
  template <class T>
  Task<> update_halo(Context& context, std::vector<T>& by_index, std::span<const Node> rows) const {
    return update_bytes(context, std::as_writable_bytes(std::span(by_index)), sizeof(T), rows);
  }
  /// The same for all rows.
  template <class T>
  Task<> fill_halo(Context& context, std::vector<T>& by_index) const {
    return update_bytes(context, std::as_writable_bytes(std::span(by_index)), sizeof(T),
                        std::nullopt);
  }

  RangeBook book;
  Graph graph;
  /// By index.
  std::vector<Node> ids;
  /// Which indices are whose nodes.
  RangeBook known;
  /// Of all ranks.
  std::int64_t arcs = 0;

 private:
  Task<> update_bytes(Context& context, std::span<std::byte> values, std::size_t width,
                      std::optional<std::span<const Node>> rows) const;

  Node first_ = 0;
  Node first_id_ = 0;
  /// For each rank in turn, the ids of this one that it knows, and its index of the first of them.
  std::vector<Node> watched_;
  RangeBook watchers_;
  std::vector<Node> their_first_;
};

/// Fills `values` with the element of each of `ids`, from the rank that `book` says has it in
/// `own`.
Task<> fetch_bytes(Context& context, const RangeBook& book, const Array& own,
                   std::span<const Node> ids, std::span<std::byte> values);
template <class T>
Task<> fetch(Context& context, const RangeBook& book, std::span<const T> own,
             std::span<const Node> ids, std::span<T> values) {
  const Array held = Array::view(DType::of<T>(), {std::ssize(own)}, own.data());
  co_await fetch_bytes(context, book, held, ids, std::as_writable_bytes(values));
}

}  // namespace rondo::graph::detail::mincut
