#pragma once
// What one rank holds of a graph between reading it and placing it, wherever it came from.
#include <rondo/partition/graph/edge_type.hpp>
#include <rondo/partition/graph/ids/names.hpp>

#include <array>
#include <map>

namespace rondo::graph::detail {

/// A file and a line in one number are the file's index times this, plus the line.
inline constexpr std::int64_t kLinesInFile = std::int64_t{1} << 40;

/// Rows for some nodes of one type.
struct NodeTable {
  /// Whether the rows of all ranks, end to end, are those of the ids from 0 on. If so, `keys` is
  /// filled in once the nodes are counted.
  bool in_order = false;
  Keys keys;
  /// By the name of the array that each becomes.
  std::map<std::string, ColumnPtr> arrays;
  /// For messages: what the rows are, and if they are from text, the file and line of each.
  std::string what;
  std::vector<std::string> paths;
  ColumnPtr lines;
};

struct NodeSet {
  Naming naming;
  std::vector<NodeTable> tables;
  /// One column of int64, in id order.
  std::optional<NodeTable> owners;

  /// Null if none has that array.
  const NodeTable* table_with(const std::string& array) const;
};

struct EdgeSet {
  std::array<Keys, 2> ends;
  std::map<std::string, ColumnPtr> arrays;
  /// Whether reverse edges are to be added, and whether the input had them already.
  bool undirected = false;
  bool symmetric = false;
};

struct RawGraph {
  std::map<std::string, NodeSet> nodes;
  std::map<EdgeType, EdgeSet> edges;
  /// As in the manifest.
  std::map<std::string, std::vector<std::string>> columns;
  std::map<std::string, std::vector<std::string>> classes;

  /// All references to nodes of one type.
  std::vector<Keys*> keys_of(const std::string& type);
  /// These throw `Code::invalid_argument` for what has been added before.
  EdgeSet& add_edges(const EdgeType& type);
  void add_rows(const std::string& type, NodeTable rows);
};

/// Makes a column for rows that have to wait, in memory or in a spool.
using ColumnMaker = std::function<std::shared_ptr<GrowingColumn>(const RowFormat&)>;

/// One rank's rows of some files that are read as one.
struct FileTable {
  /// If there is one, nothing else is set.
  std::optional<Misfit> misfit;

  std::vector<Keys> keys;
  /// float64, int64 or null, and the labels of its columns.
  ColumnPtr values;
  std::vector<std::string> labels;
  /// The words that the values stand for, if they do.
  std::vector<std::string> classes;
  ColumnPtr lines;
  /// Whether the labels of the two keys leave open that they name nodes of two types.
  bool ends_may_differ = false;
  /// How the files were understood, for the log.
  std::vector<std::string> notes;
};

}  // namespace rondo::graph::detail
