#pragma once
#include <rondo/partition/dag/search/problem.hpp>

namespace rondo::dag::detail {

/// A *cut* is a set of steps that includes all that they read from. Every plan is a rising series
/// of cuts from the empty one to the whole graph, and its parts are their differences.
struct Cuts {
  struct Cut {
    Bytes crossing = 0;  ///< What is made inside and read outside, and so has still to move.
    Bytes weight_left = 0;
    std::uint64_t work_left = 0;
    int first_edge = 0;
    int end_edge = 0;
    bool may_end_part = true;
  };
  /// Adding `step` leads to the cut `to`, which has a higher number.
  struct Edge {
    int step;
    int to;
  };

  std::vector<Cut> cuts;  ///< From the empty one to the whole graph.
  std::vector<Edge> edges;
  bool is_chain = false;
};

/// Every cut of the network, or nothing if there are more than `most`.
std::optional<Cuts> all_cuts(const Network& network, std::size_t most);

/// The cuts along one order of the steps. Parts may end at about `density` of them in each stretch
/// that fills a device, the narrowest of their neighbourhoods, and wherever `guide`'s parts change.
/// `ceiling` is the cost to beat.
Cuts cuts_along(const Problem& problem, const std::vector<int>& order, std::uint64_t ceiling,
                int density, const std::vector<int>& guide);

}  // namespace rondo::dag::detail
