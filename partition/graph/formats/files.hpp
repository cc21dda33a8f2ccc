#pragma once
#include <rondo/partition/graph/formats/source_files.hpp>
#include <rondo/partition/graph/formats/text/dialect.hpp>
#include <rondo/partition/graph/ids/raw_graph.hpp>
#include <rondo/partition/graph/shuffle/context.hpp>

namespace rondo::graph::detail {

/// Takes the files of a request into a graph. Both must outlive it.
class FileIntake {
 public:
  /// Looks at the start of every file, and gives `graph` its node types and the counts that headers
  /// state. It blocks, and throws for what is wrong.
  FileIntake(const Request& request, RawGraph& graph);

  /// What will be read, a line for each table, by which ranks can compare their requests.
  std::string words() const;
  /// Has every rank read its share.
  Task<> read(Context& context, const std::filesystem::path& scratch);

 private:
  /// Files that are read as one table: of edges, or else of nodes.
  struct Source {
    SourceFiles files;
    TableSpec spec;
    /// The node type of each key.
    std::vector<std::string> types;
    const EdgeFiles* edges = nullptr;
    std::optional<NodeFiles> nodes;
    /// All rows of the `.npy` files that hold its values, if it has those.
    ColumnPtr npy_values;
    std::optional<FileTable> table;
    /// Why its values are not of the type that was tried first.
    std::string retyped;
  };

  void survey(const EdgeFiles& edges, const Request& request);
  void take_naming(const Source& source);
  void note_doubts(Context& context, const Source& source) const;
  void survey(const NodeFiles& nodes, const Request& request);
  void set_count(const std::string& type, std::int64_t count, const std::string& origin);
  Task<FileTable> read_source(Context& context, const Source& source,
                              const std::filesystem::path& scratch);
  void read_again(Context& context, Source& source);
  void add_edges(Source& source, const RangeBook& shares, int rank);
  void add_nodes(Source& source, const Context& context);

  RawGraph& graph_;
  std::vector<Source> sources_;
};

}  // namespace rondo::graph::detail
