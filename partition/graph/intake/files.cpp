#include <rondo/partition/graph/intake/files.hpp>
#include <rondo/partition/graph/intake/npy_edges.hpp>
#include <rondo/partition/graph/store/naming.hpp>
#include <rondo/partition/graph/text/reading.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::graph::detail {
namespace {

void check_text_options(const TextOptions& text) {
  if (text.separator && !is_separator(*text.separator)) {
    throw Error(Code::invalid_argument,
                "a separator is a space, a tab or a punctuation mark other than \" # % + - .");
  }
  if (text.decimal && *text.decimal != '.' && *text.decimal != ',') {
    throw Error(Code::invalid_argument, "a decimal mark is a point or a comma");
  }
}

std::string spec_in_words(const TableSpec& spec) {
  const TextOptions& text = spec.text;
  std::string words;
  if (text.header) words += *text.header ? ", with a header" : ", with no header";
  if (text.separator) words += fmt::format(", separated by '{}'", *text.separator);
  if (text.decimal) words += fmt::format(", with the decimal mark '{}'", *text.decimal);
  if (spec.in_id_order) words += ", in id order";
  if (text.float32) words += ", as float32";
  words += fmt::format(", keys {} {}", excerpt(spec.key_columns[0]), excerpt(spec.key_columns[1]));
  if (spec.value_columns) words += ", columns";
  for (const std::string& column : spec.value_columns.value_or(Columns())) words += ' ' + column;
  return words;
}

ColumnPtr as_features(const ColumnPtr& values, const TextOptions& text) {
  return text.float32 ? converted(values, {DType::of<float>(), values->format().inner}) : values;
}

Task<FileTable> read_npy_edges(Team& team, const SourceFiles& files,
                               const std::vector<Naming>& namings,
                               const std::filesystem::path& scratch) {
  std::optional<NpyEdges> reader;
  co_await team.work([&] { reader.emplace(files.paths, namings, scratch); });
  const RangeBook shares = RangeBook::even(reader ? reader->edges() : 0, team.size());
  co_await team.sweep(shares.size(team.rank()), [&](std::int64_t first, std::int64_t count) {
    reader->read(shares.begin(team.rank()) + first, count);
  });
  FileTable table;
  co_await team.work([&] { table = reader->finish(); });
  const FileTable::Misfit mine = table.misfit.value_or(FileTable::Misfit());
  const std::vector<FileTable::Misfit> misfits = co_await team.gather(mine);
  const auto first =
      std::find_if(misfits.begin(), misfits.end(),
                   [](const FileTable::Misfit& theirs) { return !theirs.why.empty(); });
  if (first != misfits.end()) table.misfit = *first;
  co_return table;
}

}  // namespace

FileIntake::FileIntake(const Request& request, RawGraph& graph) : graph_(graph) {
  // Tables of nodes are the smaller, so it costs less if it is they that show names to be text.
  for (const NodeFiles& nodes : request.node_files) survey(nodes, request);
  for (const EdgeFiles& edges : request.edge_files) survey(edges);
  for (const Source& source : sources_) {
    check_text_options(source.spec.text);
    for (const std::string& type : source.types) graph_.nodes[type];
  }
}

void FileIntake::set_count(const std::string& type, std::int64_t count, const std::string& origin) {
  Naming& naming = graph_.nodes[type].naming;
  if (naming.count.value_or(count) != count) {
    throw Error(
        Code::bad_input,
        fmt::format("{} has {} {}, but {} {}", origin, count, nodes_in_words(type),
                    naming.counted_by.empty() ? "the count given is" : naming.counted_by + " has",
                    *naming.count));
  }
  if (!naming.count) naming.counted_by = origin;
  naming.count = count;
}

void FileIntake::survey(const NodeFiles& nodes, const Request& request) {
  constexpr std::array<const char*, 3> kWords = {"features", "labels", "owners"};
  Source source{.files = SourceFiles(nodes.paths), .types = {nodes.type}, .nodes = &nodes};
  const bool in_id_order = nodes.id_column == "none";
  source.spec = {.of_edges = false,
                 .in_id_order = in_id_order,
                 .text = nodes.text,
                 .key_columns = {in_id_order ? "" : nodes.id_column},
                 .value_columns = nodes.columns,
                 .values_are = kWords[static_cast<std::size_t>(nodes.holds)]};
  for (const NodeFiles& other : request.node_files) {
    if (&other != &nodes && other.paths == nodes.paths && other.columns)
      source.spec.taken = *other.columns;
  }
  if (source.files.npy) {
    if (nodes.columns)
      throw Error(Code::invalid_argument, nodes.paths[0] + " has no columns to choose");
    source.npy_values = NpyColumn::open(nodes.paths);
    if (nodes.holds != NodeData::owners) {
      set_count(nodes.type, source.npy_values->rows(), source.files.words());
    }
  }
  sources_.push_back(std::move(source));
}

void FileIntake::survey(const EdgeFiles& edges) {
  const EdgeType& type = edges.type;
  Source source{
      .files = SourceFiles(edges.paths), .types = {type.source, type.destination}, .edges = &edges};
  source.spec = {.two_sided = type.source != type.destination,
                 .text = edges.text,
                 .key_columns = {edges.source_column, edges.destination_column},
                 .value_columns = edges.feature_columns};
  const bool has_columns = edges.feature_columns && !edges.feature_columns->empty();
  if (source.files.npy &&
      (has_columns || !(edges.source_column + edges.destination_column).empty())) {
    throw Error(Code::invalid_argument, edges.paths[0] + " has no columns to choose");
  }
  if (!edges.feature_paths.empty()) {
    if (has_columns) {
      throw Error(Code::invalid_argument, "edge features come from columns or from .npy, not both");
    }
    source.npy_values = NpyColumn::open(edges.feature_paths);
  }
  if (!has_columns && (source.npy_values || type.role != Role::message)) {
    source.spec.value_columns.emplace();
  }

  for (std::size_t file = 0; file < edges.paths.size(); ++file) {
    const std::optional<MatrixHeader>& matrix = source.files.matrices[file];
    if (!matrix) continue;
    const std::string origin = fmt::format("{}:{}", edges.paths[file], matrix->line);
    if (!source.spec.two_sided && matrix->extents[0] != matrix->extents[1]) {
      throw Error(Code::bad_input,
                  fmt::format("{}: a matrix of {} x {} joins two types of node; describe it in a "
                              "JSON file, with a node type for each side",
                              origin, matrix->extents[0], matrix->extents[1]));
    }
    for (const std::size_t end : {0, 1}) {
      set_count(source.types[end], matrix->extents[end], origin);
      graph_.nodes[source.types[end]].naming.first = 1;
    }
  }
  sources_.push_back(std::move(source));
}

std::string FileIntake::words() const {
  std::string lines;
  for (const Source& source : sources_) {
    std::string all;
    for (std::size_t file = 0; file < source.files.paths.size(); ++file) {
      all += fmt::format("{}\n{}\n", source.files.paths[file], source.files.bytes.end(file));
    }
    lines += fmt::format("{}{} from {} ({} bytes, {}){}, {} rows of .npy\n",
                         source.edges && source.edges->undirected ? "undirected " : "",
                         source.edges ? to_string(source.edges->type)
                                      : array_name(source.types[0], source.spec.values_are),
                         source.files.words(), source.files.bytes.total(),
                         fingerprint(std::as_bytes(std::span(all))), spec_in_words(source.spec),
                         source.npy_values ? source.npy_values->rows() : 0);
  }
  return lines;
}

Task<FileTable> FileIntake::read_source(Team& team, const Source& source,
                                        const std::filesystem::path& scratch) {
  std::vector<Naming> namings;
  for (const std::string& type : source.types) namings.push_back(graph_.nodes[type].naming);
  if (!source.files.npy)
    co_return co_await read_text(team, source.files, source.spec, namings, scratch);
  if (source.edges) co_return co_await read_npy_edges(team, source.files, namings, scratch);
  FileTable table;
  table.notes.push_back(fmt::format("{}: {} rows of {}, {} in id order", source.files.words(),
                                    source.npy_values->rows(), source.npy_values->format().words(),
                                    source.spec.values_are));
  co_return table;
}

Task<> FileIntake::read(Team& team, const std::filesystem::path& scratch) {
  for (std::size_t next = 0; next < sources_.size();) {
    Source& source = sources_[next++];
    if (source.table) continue;
    source.table = co_await read_source(team, source, scratch);
    if (!source.table->misfit) continue;

    // All that refers to this type is read again.
    const FileTable::Misfit misfit = *source.table->misfit;
    const std::string& type = source.types[misfit.key];
    team.say(misfit.why);
    graph_.nodes[type].naming.kind = misfit.needs;
    for (Source& other : sources_) {
      if (std::ranges::count(other.types, type) > 0) other.table.reset();
    }
    next = 0;
  }

  for (Source& source : sources_) {
    for (const std::string& line : source.table->notes) team.say(line);
    if (source.edges) {
      const Keys& sources = source.table->keys[0];
      const RangeBook shares = co_await team.book_of(sources.rows);
      co_await team.work([&] { add_edges(source, shares, team.rank()); });
    } else {
      co_await team.work([&] { add_nodes(source, team); });
    }
  }
  sources_.clear();
  co_await team.agree();
}

void FileIntake::add_edges(Source& source, const RangeBook& shares, int rank) {
  const EdgeFiles& files = *source.edges;
  FileTable& table = *source.table;
  // An empty file is more likely a failed export than a graph with no node.
  if (shares.total() == 0 && files.type == EdgeType() && !graph_.nodes[""].naming.count) {
    throw Error(Code::bad_input, "there is no edge in " + source.files.words());
  }
  EdgeSet& edges = graph_.add_edges(files.type);
  edges.ends = {std::move(table.keys[0]), std::move(table.keys[1])};
  edges.undirected = files.undirected;
  edges.symmetric = std::ranges::all_of(
      source.files.matrices, [](const auto& matrix) { return matrix && matrix->symmetric; });
  if (table.values) {
    edges.arrays[kEdgeFeatures] = as_features(table.values, files.text);
    graph_.columns[array_name(files.type, kEdgeFeatures)] = table.labels;
  }
  if (!source.npy_values) return;
  if (source.npy_values->rows() != shares.total()) {
    throw Error(Code::bad_input, fmt::format("{} has {} rows of features, but {} has {} edges",
                                             files.feature_paths[0], source.npy_values->rows(),
                                             source.files.words(), shares.total()));
  }
  edges.arrays[kEdgeFeatures] = slice_of(source.npy_values, shares.begin(rank), shares.size(rank));
}

void FileIntake::add_nodes(Source& source, const Team& team) {
  const NodeFiles& files = *source.nodes;
  FileTable& table = *source.table;
  NodeTable rows{.in_order = table.keys.empty(),
                 .what = source.files.words(),
                 .paths = files.paths,
                 .lines = table.lines};
  if (!rows.in_order) rows.keys = std::move(table.keys[0]);

  ColumnPtr values = table.values;
  if (source.npy_values) {
    const RangeBook shares = RangeBook::even(source.npy_values->rows(), team.size());
    values = slice_of(source.npy_values, shares.begin(team.rank()), shares.size(team.rank()));
  } else if (files.holds == NodeData::features) {
    values = as_features(values, files.text);
    graph_.columns[array_name(files.type, kNodeFeatures)] = table.labels;
  } else {
    const Shape inner = values->format().inner == Shape{1} ? Shape() : values->format().inner;
    values = converted(values, {table.whole_numbers ? DType() : DType::of<double>(), inner});
  }

  if (files.holds != NodeData::owners) {
    rows.arrays[files.holds == NodeData::features ? kNodeFeatures : kNodeLabels] = values;
    return graph_.add_rows(files.type, std::move(rows));
  }
  std::optional<NodeTable>& owners = graph_.nodes[files.type].owners;
  if (owners || !rows.in_order || !values->format().type.is_integer() ||
      !values->format().inner.empty()) {
    throw Error(Code::bad_input,
                fmt::format("{}: expected one table of owners, with nothing but a part number for "
                            "each node, in id order",
                            rows.what));
  }
  rows.arrays[""] = converted(values, {});
  owners = std::move(rows);
}

}  // namespace rondo::graph::detail
