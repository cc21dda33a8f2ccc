#pragma once
// Answers that share no code with the splitter.
#include <rondo/partition/dag/plan.hpp>

#include <random>
#include <tuple>

namespace rondo::test {

/// The busiest part's work, which is 0 unless the objective is the load; bytes moved; parts.
using Rating = std::tuple<std::uint64_t, dag::Bytes, std::size_t>;

/// Tries every way to group the operations, which must be listed in running order.
std::optional<Rating> exhaustive_optimum(const dag::Graph& graph, const dag::SplitOptions& options);

/// Has shared constants, several outputs and sources, empty tensors, and results that nobody reads.
dag::Graph random_graph(std::mt19937& random, int operations);
/// Limits that often leave few plans and sometimes none, on devices that may be few or differ.
dag::SplitOptions random_options(std::mt19937& random, const dag::Graph& graph);

/// Operation i reads a constant of `weights[i]` bytes, and the `links[i - 1]` bytes that the one
/// before it makes. The last link is the output.
dag::Graph chain_of(const std::vector<dag::Bytes>& weights, const std::vector<dag::Bytes>& links);

}  // namespace rondo::test
