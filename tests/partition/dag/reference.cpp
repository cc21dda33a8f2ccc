#include "reference.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

namespace rondo::test {
namespace {

using dag::Bytes;
using dag::TensorKind;
using Set = unsigned;  // Of operations, or of groups.

class Exhaustion {
 public:
  Exhaustion(const dag::Graph& graph, const dag::SplitOptions& options)
      : graph_(graph),
        count_(static_cast<int>(graph.operations.size())),
        is_load_(options.objective == dag::Objective::load),
        sizes_(options.memory),
        makers_(graph.tensors.size()),
        readers_(graph.tensors.size()),
        costs_(std::size_t{1} << count_) {
    if (sizes_.size() == 1) {
      sizes_.assign(options.devices > 0 ? options.devices : count_, options.memory.front());
    }
    std::ranges::sort(sizes_, std::greater());
    for (int i = 0; i < count_; ++i) {
      for (const int tensor : graph.operations[i].inputs) readers_[tensor] |= 1U << i;
      for (const int tensor : graph.operations[i].outputs) makers_[tensor] = 1U << i;
    }
  }

  /// Puts operation `next` into each group in turn, and into a new one. `reach[g]` is the groups
  /// that must come after g.
  void place(int next, const std::array<Set, 16>& reach) {
    Rating rating(0, 0, groups_.size());
    for (const Set group : groups_) {
      const Cost& cost = cost_of(group);
      if (cost.read > sizes_.front()) return;
      if (is_load_) std::get<0>(rating) = std::max(std::get<0>(rating), cost.work);
      std::get<1>(rating) += cost.received;
    }
    if (best && rating >= *best) return;  // No figure falls as more operations are placed.
    if (next == count_) {
      if (fits()) best = rating;
      return;
    }

    Set feeding = 0;
    for (const int tensor : graph_.operations[next].inputs) {
      for (std::size_t g = 0; g < groups_.size(); ++g) {
        if ((groups_[g] & makers_[tensor]) != 0) feeding |= 1U << g;
      }
    }
    for (std::size_t g = 0; g <= groups_.size() && g < sizes_.size(); ++g) {
      const Set others = feeding & ~(1U << g);
      if ((reach[g] & others) != 0) continue;  // That would close a cycle.
      std::array<Set, 16> wider = reach;
      for (std::size_t h = 0; h < groups_.size(); ++h) {
        if (((reach[h] | 1U << h) & others) != 0) wider[h] |= reach[g] | 1U << g;
      }
      if (g == groups_.size()) groups_.push_back(0);
      groups_[g] ^= 1U << next;
      place(next + 1, wider);
      if ((groups_[g] ^= 1U << next) == 0) groups_.pop_back();
    }
  }

  std::optional<Rating> best;

 private:
  struct Cost {
    Bytes read = 0;
    Bytes received = 0;
    Bytes memory = 0;
    std::uint64_t work = 0;
  };

  const Cost& cost_of(Set group) {
    if (costs_[group]) return *costs_[group];
    Cost& cost = costs_[group].emplace();
    std::array<Bytes, 16> live{};
    for (std::size_t t = 0; t < graph_.tensors.size(); ++t) {
      const Bytes bytes = graph_.tensors[t].bytes;
      if ((makers_[t] & group) == 0) {
        if ((readers_[t] & group) == 0) continue;
        cost.read += bytes;
        if (makers_[t] != 0) cost.received += bytes;
      } else if (graph_.tensors[t].kind == TensorKind::output || (readers_[t] & ~group) != 0) {
        cost.memory += bytes;
      } else {
        const int end = static_cast<int>(std::bit_width(readers_[t] | makers_[t]));
        for (int i = std::countr_zero(makers_[t]); i < end; ++i) live[i] += bytes;
      }
    }
    Bytes peak = 0;
    for (int i = 0; i < count_; ++i) {
      if ((group >> i & 1) == 0) continue;
      cost.work += graph_.operations[i].work;
      peak = std::max(peak, live[i] + graph_.operations[i].scratch);
    }
    cost.memory += cost.read + (graph_.count_live ? peak : 0);
    return cost;
  }

  bool fits() {
    std::vector<Bytes> needs;
    for (const Set group : groups_) needs.push_back(cost_of(group).memory);
    std::ranges::sort(needs, std::greater());
    return std::equal(needs.begin(), needs.end(), sizes_.begin(), std::less_equal());
  }

  const dag::Graph& graph_;
  int count_;
  bool is_load_;
  std::vector<Bytes> sizes_;
  std::vector<Set> makers_;
  std::vector<Set> readers_;
  std::vector<std::optional<Cost>> costs_;
  std::vector<Set> groups_;
};

int add_tensor(dag::Graph& graph, Bytes bytes, TensorKind kind) {
  graph.tensors.push_back({std::to_string(graph.tensors.size()).insert(0, 1, 't'), bytes, kind});
  return static_cast<int>(graph.tensors.size()) - 1;
}

dag::Operation& add_operation(dag::Graph& graph) {
  return graph.operations.emplace_back(
      dag::Operation{.name = "op" + std::to_string(graph.operations.size())});
}

}  // namespace

std::optional<Rating> exhaustive_optimum(const dag::Graph& graph,
                                         const dag::SplitOptions& options) {
  Exhaustion search(graph, options);
  search.place(0, {});
  return search.best;
}

dag::Graph random_graph(std::mt19937& random, int operations) {
  dag::Graph graph{.count_live = random() % 2 == 0};
  const int input = add_tensor(graph, random() % 20, TensorKind::input);
  const int shared = add_tensor(graph, random() % 40, TensorKind::constant);
  const std::size_t reach = 1 + random() % 8;
  std::vector<int> made;
  for (int i = 0; i < operations; ++i) {
    dag::Operation& operation = add_operation(graph);
    operation.work = 1 + random() % 9;
    operation.scratch = random() % 8 == 0 ? random() % 30 : 0;
    if (random() % 6 == 0) operation.inputs.push_back(input);
    if (random() % 4 == 0) operation.inputs.push_back(shared);
    if (random() % 4 != 0) {
      operation.inputs.push_back(add_tensor(graph, random() % 100, TensorKind::constant));
    }
    for (auto reads = (random() % 8 + 2) / 3; reads > 0 && !made.empty(); --reads) {
      operation.inputs.push_back(made[made.size() - 1 - random() % std::min(reach, made.size())]);
    }
    for (int outputs = random() % 6 == 0 ? 2 : 1; outputs > 0; --outputs) {
      const Bytes bytes = random() % 8 == 0 ? 0 : random() % 40;
      made.push_back(add_tensor(graph, bytes,
                                random() % 6 == 0 ? TensorKind::output : TensorKind::intermediate));
      operation.outputs.push_back(made.back());
    }
  }
  return graph;
}

dag::SplitOptions random_options(std::mt19937& random, const dag::Graph& graph) {
  Bytes total = 0;
  for (const dag::Tensor& tensor : graph.tensors) total += tensor.bytes;
  const auto size = [&] { return 110 + random() % (total / 2 + 1); };
  dag::SplitOptions options{.memory = {size()}};
  const auto kind = random() % 4;
  const int devices = 2 + static_cast<int>(random() % 4);
  if (kind == 1) options.devices = devices;
  while (kind == 2 && std::ssize(options.memory) < devices) options.memory.push_back(size());
  if (kind != 0 && kind != 3 && random() % 2 == 0) options.objective = dag::Objective::load;
  return options;
}

dag::Graph chain_of(const std::vector<Bytes>& weights, const std::vector<Bytes>& links) {
  dag::Graph graph;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    dag::Operation& operation = add_operation(graph);
    if (i > 0) operation.inputs = graph.operations[i - 1].outputs;
    operation.inputs.push_back(add_tensor(graph, weights[i], TensorKind::constant));
    operation.outputs = {add_tensor(
        graph, links[i], i + 1 == weights.size() ? TensorKind::output : TensorKind::intermediate)};
  }
  return graph;
}

}  // namespace rondo::test
