#pragma once
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace rondo::detail {

/// Where a job's ranks sit, and what links them. Every rank has the same.
struct Layout {
  /// For each rank. Nodes are numbered from 0 in the order of their lowest ranks.
  std::vector<int> node_of{0};
  std::string_view within_node = "shm";
  std::string_view between_nodes = "tcp";

  std::string_view transport(int a, int b) const {
    return node_of[a] == node_of[b] ? within_node : between_nodes;
  }

  /// Gives ranks with equal labels the same node.
  template <class Label>
  void place(const std::vector<Label>& labels) {
    std::map<Label, int> numbers;
    node_of.clear();
    for (const Label& label : labels) {
      node_of.push_back(numbers.emplace(label, static_cast<int>(numbers.size())).first->second);
    }
  }
};

}  // namespace rondo::detail
