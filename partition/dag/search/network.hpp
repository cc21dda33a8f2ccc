#pragma once
#include <rondo/partition/dag/graph.hpp>

namespace rondo::dag::detail {

/// Whether such a tensor is there from the start, so that no step makes it.
inline bool is_given(TensorKind kind) {
  return kind == TensorKind::input || kind == TensorKind::constant;
}

/// A graph that has been checked and indexed. Its operations are *steps*, numbered in running
/// order. No list has a repeat, and lists of steps rise. It borrows the graph, for its names. An
/// operation's overhead is a constant that only its step reads, and the reserve is left out.
struct Network {
  struct Value {
    Bytes bytes = 0;
    int maker = -1;
    TensorKind kind = TensorKind::intermediate;
    std::vector<int> readers;
  };
  struct Step {
    std::vector<int> inputs;
    std::vector<int> outputs;
    std::uint64_t work = 0;
    Bytes scratch = 0;
    std::vector<int> before;  ///< The steps that it reads from.
    std::vector<int> after;   ///< The steps that read from it.
    /// The graph's inputs and constants that no later step reads, and its outputs that this makes.
    /// A set of steps needs at least the sum of these.
    Bytes weight = 0;
    int operation = 0;
  };

  /// One step's reading or making of one value, with all that measuring a part asks of the value.
  /// The dynamic program spends most of its time on these, so they lie in one array.
  struct Use {
    Bytes bytes;
    int value;
    int maker;
    int reader_count;
    int last_reader;
    TensorKind kind;
  };
  struct Digest {
    std::uint64_t work;
    Bytes scratch;
    int first_input;  ///< In `uses`, as are the next two.
    int first_output;
    int end;
  };

  /// Throws `Code::bad_input`.
  explicit Network(const Graph& source);
  int size() const noexcept { return static_cast<int>(steps.size()); }
  /// All that `step` makes.
  Bytes made_by(int step) const;

  const Graph& graph;
  std::vector<Value> values;
  std::vector<Step> steps;
  std::vector<Digest> digests;  ///< One for each step.
  std::vector<Use> uses;
  Bytes weight = 0;
  std::uint64_t work = 0;
};

/// Each step's part. Parts count from 0 without gaps, and none reads from a later one.
using Assignment = std::vector<int>;

/// Orders items so that each follows those `before` it, always taking the lowest that is ready.
/// Throws `Code::bad_input` for a cycle, with the name of an item on it.
std::vector<int> running_order(const std::vector<std::vector<int>>& before,
                               const std::vector<std::string>& names);

}  // namespace rondo::dag::detail
