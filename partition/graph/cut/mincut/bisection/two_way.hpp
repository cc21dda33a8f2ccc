#pragma once
#include <rondo/partition/graph/cut/mincut/levels/graph.hpp>

#include <array>
#include <optional>
#include <random>

namespace rondo::graph::detail::mincut {

/// Each node's side, 0 or 1.
using Sides = std::vector<std::uint8_t>;
/// For each side, the most that it may have of each load.
using Caps = std::array<Numbers, 2>;

/// Nodes by their gain, highest first.
class GainQueue {
 public:
  explicit GainQueue(Node nodes) : places_(nodes, kAbsent) {}

  bool empty() const noexcept { return heap_.empty(); }
  Node top() const { return heap_[0].node; }
  /// Adds the node, or changes its gain.
  void set(Node node, std::int64_t gain);
  Node pop();
  void clear();

 private:
  static constexpr Node kAbsent = UINT32_MAX;
  struct Entry {
    std::int64_t gain;
    Node node;
  };
  void sift(std::size_t place, Entry entry);

  std::vector<Entry> heap_;
  std::vector<Node> places_;
};

/// Two sides of a graph that one rank holds, and the ways to make and to improve them.
class TwoWay {
 public:
  /// The overload, and then the cut. The lower, the better.
  using Score = std::pair<double, std::int64_t>;

  TwoWay(const Graph& graph, Caps caps, const std::vector<double>& scales, std::mt19937_64& random);

  void assign(Sides sides);
  /// Grows one side from a random node, greedily, until it has that share of the bulk.
  void grow(int side, double share);
  /// Fiduccia and Mattheyses' local search.
  void improve();

  const Sides& sides() const noexcept { return sides_; }
  Score score() const { return {overload(), cut_}; }

 private:
  /// If `moved` is set, as it would be after that node's move.
  double overload(std::optional<Node> moved = {}) const;
  /// If `queued`, the neighbours that are not locked enter their queues.
  void flip(Node node, bool queued);
  std::optional<Node> next_move();
  bool pass();

  const Graph& graph_;
  Caps caps_;
  const std::vector<double>& scales_;
  std::mt19937_64& random_;
  Sides sides_;
  std::array<Numbers, 2> loads_;
  /// What the cut loses if a node changes sides, and the weight of all its arcs.
  Numbers gains_;
  Numbers strengths_;
  std::int64_t cut_ = 0;
  std::array<GainQueue, 2> queues_;
  std::vector<std::uint8_t> locked_;
};

/// The numbers below `count`, shuffled.
std::vector<Node> in_random_order(Node count, std::mt19937_64& random);

}  // namespace rondo::graph::detail::mincut
