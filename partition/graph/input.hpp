#pragma once
#include <rondo/partition/graph/book.hpp>
#include <rondo/partition/graph/options.hpp>

#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace rondo::graph {

/// One rank's share of a graph's edges. The whole graph is the shares in rank order.
struct Edges {
  // A constructor makes this no aggregate, so g++ 12 cannot free one twice inside a `co_await`.
  Edges(std::int64_t nodes, std::vector<NodeId> from, std::vector<NodeId> to)
      : num_nodes(nodes), sources(std::move(from)), destinations(std::move(to)) {}

  /// In the whole graph, so the same on every rank. Every id is at least 0 and below this.
  std::int64_t num_nodes;
  /// Edge i runs from `sources[i]` to `destinations[i]`.
  std::vector<NodeId> sources;
  std::vector<NodeId> destinations;
};

namespace detail {

class Partitioner;

struct TextInput {
  std::vector<std::string> paths;
  TextOptions options;
};

}  // namespace detail

/// The graph to partition. It owns what it is given, and nothing is read or checked until then.
class Input {
 public:
  /// Text edge lists, read as if they were one. Every rank names the same files, and reads its
  /// own share of their bytes.
  static Input files(std::vector<std::string> paths, const TextOptions& options = {}) {
    return Input(detail::TextInput{std::move(paths), options});
  }
  static Input file(std::string path, const TextOptions& options = {}) {
    return files({std::move(path)}, options);
  }
  /// This rank's share, from memory. A node's name is its id.
  static Input edges(Edges share) { return Input(std::move(share)); }

 private:
  using Content = std::variant<detail::TextInput, Edges>;
  explicit Input(Content content) : content_(std::move(content)) {}
  friend class detail::Partitioner;

  Content content_;
};

}  // namespace rondo::graph
