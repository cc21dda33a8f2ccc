#pragma once
#include <rondo/partition/graph/array.hpp>
#include <rondo/partition/graph/book.hpp>
#include <rondo/partition/graph/edge_type.hpp>
#include <rondo/partition/graph/options.hpp>
#include <rondo/runtime/moved.hpp>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace rondo::graph {

/// Some edges of one type. Every array has a row for each edge. The edges of a type are those of
/// all batches of rank 0, then of rank 1, and so on, and all must have the same arrays.
struct EdgeBatch {
  EdgeType type;
  /// Node ids, of any integer type.
  Array sources;
  Array destinations;
  std::optional<Array> features;
  /// The caller's own ids or labels, which are carried along as features are.
  std::optional<Array> ids;
};

/// Rows for some nodes of one type, in any order. Over all ranks, every node of the type needs
/// exactly one row of each array that any node has.
struct NodeBatch {
  std::string type;
  /// Of any integer type. Without them, the rows of rank 0, rank 1 and so on are in id order.
  std::optional<Array> ids;
  std::optional<Array> features;
  std::optional<Array> labels;
  /// Any others, such as masks, by names of your own.
  std::map<std::string, Array> arrays;
};

using Batch = std::variant<EdgeBatch, NodeBatch>;

/// Gives the next batch, or nothing at the end. It is called on another thread, and may block or
/// throw. A batch is copied before the next call, so its memory may be used again.
using BatchStream = std::function<std::optional<Batch>()>;

/// Columns of a text file, each by its label or by its number from 1.
using Columns = std::vector<std::string>;

/// The files that hold all edges of one type.
struct EdgeFiles {
  EdgeType type;
  /// Read as if they were one: edge lists, Matrix Market or METIS, plain or gzipped, or `.npy`.
  std::vector<std::string> paths;
  TextOptions text;
  /// If empty, they are detected.
  std::string source_column;
  std::string destination_column;
  /// If unset, the features of message edges are all other columns of numbers.
  std::optional<Columns> feature_columns;
  /// `.npy` files with a row for each edge, in place of columns.
  std::vector<std::string> feature_paths;
  /// As `PartitionOptions::undirected`, for this type alone.
  bool undirected = false;
};

/// What a file can say about each node. Owners are part numbers, as in a METIS `.part` file.
enum class NodeData : std::uint8_t { features, labels, owners, array };

/// The files that hold one row for each node of one type.
struct NodeFiles {
  std::string type;
  NodeData holds = NodeData::features;
  /// Read as if they were one. Rows of `.npy` files, and of text with one column, are in id order.
  /// Wider text is a table keyed by the nodes' names.
  std::vector<std::string> paths;
  TextOptions text;
  /// If empty, it is detected. With "none", the rows are in id order.
  std::string id_column;
  /// If unset, they are all other columns of numbers. Labels can also be one column of words.
  std::optional<Columns> columns;
  /// For `NodeData::array`, whose numbers are read as those of labels are.
  std::string name;
};

namespace detail {

class Partitioner;

struct Request {
  std::vector<Batch> batches;
  std::vector<BatchStream> streams;
  std::vector<std::string> descriptions;
  std::vector<EdgeFiles> edge_files;
  std::vector<NodeFiles> node_files;
  std::map<std::string, std::int64_t> num_nodes;
  std::map<std::string, Array> owners;
  int owner_parts = 0;
};

}  // namespace detail

/// The graph to partition. It owns what it is given, and nothing is read or checked until then.
/// Move it into the call, so that its memory can be freed as it is used. Copies share the arrays,
/// which are then left alone.
///
/// Batches are this rank's own, and a rank may have none. Files, counts and owners are the same on
/// every rank, and each rank reads its share of the files.
class Input {
 public:
  Input();
  Input(const Input& other);
  Input(Input&& other) noexcept;
  Input& operator=(Input other) noexcept;
  ~Input();

  /// A homogeneous graph in one file of edges. `add_files` takes shards, columns and features.
  static Input file(std::string path, const TextOptions& options = {});
  /// This rank's edges of a homogeneous graph. `add` takes features and types too.
  static Input edges(Array sources, Array destinations);
  /// The graph that a JSON file describes.
  static Input described(std::string path);

  /// Adds some of this rank's rows, which are not copied.
  template <class Arg = Batch>
  void add(Arg&& batch) {
    add_batch(rondo::detail::take(std::forward<Arg>(batch)));
  }
  /// Streams are drained in order, and their batches come after the others.
  template <class Arg = BatchStream>
  void add_stream(Arg&& stream) {
    request_.streams.emplace_back(rondo::detail::take(std::forward<Arg>(stream)));
  }
  /// Each array of each type may be given once: by batches, or by one call of these.
  template <class Files>
  void add_files(Files&& files) {
    add_files_of(rondo::detail::take(std::forward<Files>(files)));
  }

  /// Makes the ids of a node type row numbers below `count`. Without this, a type that has batches
  /// has as many nodes as rows, or with no rows one more than its highest id.
  void set_num_nodes(std::int64_t count, const std::string& type = {});
  /// Gives the nodes of a type to the parts that `book` says. They are renumbered into its ranges,
  /// and keep their old ids as their names.
  void set_owners(const TableBook& book, const std::string& type = {});

 private:
  friend class detail::Partitioner;
  void add_batch(Batch batch);
  void add_files_of(EdgeFiles files);
  void add_files_of(NodeFiles files);

  detail::Request request_;
};

}  // namespace rondo::graph
