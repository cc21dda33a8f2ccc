#include <rondo/partition/graph/columns/naming.hpp>
#include <rondo/partition/graph/formats/files.hpp>
#include <rondo/partition/graph/formats/npy_edges.hpp>
#include <rondo/partition/graph/formats/text/reading.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::graph::detail {
namespace {

void check_text_options(const TextOptions& text) {
  // No number, quote or comment can be mistaken for these.
  constexpr std::string_view kSeparators = " \t!$&'()*,/:;<=>?@[\\]^_`{|}~";
  if (text.separator && kSeparators.find(*text.separator) == std::string_view::npos) {
    throw Error(Code::invalid_argument,
                "a separator is a space, a tab or a punctuation mark other than \" # % + - .");
  }
  if (text.decimal && *text.decimal != '.' && *text.decimal != ',') {
    throw Error(Code::invalid_argument, "a decimal mark is a point or a comma");
  }
  if (text.first_id && *text.first_id != 0 && *text.first_id != 1) {
    throw Error(Code::invalid_argument, "the first id is 0 or 1");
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
  if (text.format) words += fmt::format(", in format {}", static_cast<int>(*text.format));
  if (text.comments) words += *text.comments ? ", with comments" : ", with no comments";
  if (text.ignore_counts) words += ", ignoring counts";
  if (text.names) words += *text.names == Names::text ? ", named by text" : ", named by numbers";
  if (text.first_id) words += fmt::format(", with ids from {}", *text.first_id);
  words += fmt::format(", keys {} {}", excerpt(spec.key_columns[0]), excerpt(spec.key_columns[1]));
  if (spec.value_columns) words += ", columns";
  for (const std::string& column : spec.value_columns.value_or(Columns())) words += ' ' + column;
  return words;
}

ColumnPtr as_features(const ColumnPtr& values, const TextOptions& text) {
  return text.float32 ? converted(values, {DType::of<float>(), values->format().inner}) : values;
}

Task<FileTable> read_npy_edges(Context& context, const SourceFiles& files,
                               const std::vector<Naming>& namings,
                               const std::filesystem::path& scratch) {
  std::optional<NpyEdges> reader;
  co_await context.worker.run([&] { reader.emplace(files.paths, namings, scratch); });
  const RangeBook shares = RangeBook::even(reader ? reader->edges() : 0, context.size());
  co_await context.worker.sweep(shares.size(context.rank()),
                                [&](std::int64_t first, std::int64_t count) {
                                  reader->read(shares.begin(context.rank()) + first, count);
                                });
  FileTable table;
  co_await context.worker.run([&] { table = reader->finish(); });
  const Misfit mine = table.misfit.value_or(Misfit());
  const std::vector<Misfit> misfits = co_await context.gather(mine);
  const auto first = std::find_if(misfits.begin(), misfits.end(),
                                  [](const Misfit& theirs) { return !theirs.why.empty(); });
  if (first != misfits.end()) table.misfit = *first;
  co_return table;
}

}  // namespace

FileIntake::FileIntake(const Request& request, RawGraph& graph) : graph_(graph) {
  // Tables of nodes are the smaller, so it costs less if it is they that show names to be text.
  for (const NodeFiles& nodes : request.node_files) survey(nodes, request);
  for (const EdgeFiles& edges : request.edge_files) survey(edges, request);
  for (const Source& source : sources_) take_naming(source);
}

void FileIntake::take_naming(const Source& source) {
  const TextOptions& text = source.spec.text;
  check_text_options(text);
  for (const std::string& type : source.types) {
    Naming& naming = graph_.nodes[type].naming;
    if ((text.names && naming.chosen.value_or(*text.names) != text.names) ||
        (text.first_id == 0 && naming.first != 0)) {
      throw Error(Code::invalid_argument,
                  fmt::format("{} is to name the {} in another way than other files do",
                              source.files.words(), nodes_in_words(type)));
    }
    if (text.names) naming.chosen = text.names;
    if (text.names == Names::text) naming.kind = NameKind::text;
    if (text.first_id == 1) naming.first = 1;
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
  constexpr std::array<const char*, 4> kWords = {"features", "labels", "owners", "values"};
  Source source{.files = SourceFiles(nodes.paths, nodes.text.format, false),
                .types = {nodes.type},
                .nodes = nodes};
  if (source.files.preambles[0].format == Format::matrix_market) {
    throw Error(Code::bad_input,
                nodes.paths[0] + " is Matrix Market, which can only give edges; save it as .npy");
  }
  const bool in_id_order = nodes.id_column == "none";
  source.spec = {.of_edges = false,
                 .in_id_order = in_id_order,
                 .text = nodes.text,
                 .key_columns = {in_id_order ? "" : nodes.id_column},
                 .value_columns = nodes.columns,
                 .integers = nodes.holds != NodeData::features,
                 .values_are = kWords[static_cast<std::size_t>(nodes.holds)],
                 .may_name_classes = nodes.holds == NodeData::labels};
  source.spec.text.float32 &= nodes.holds == NodeData::features;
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

void FileIntake::survey(const EdgeFiles& edges, const Request& request) {
  const bool two_sided = edges.type.source != edges.type.destination;
  const EdgeType& type = edges.type;
  Source source{.files = SourceFiles(edges.paths, edges.text.format, two_sided),
                .types = {type.source, type.destination},
                .edges = &edges};
  source.spec = {.text = edges.text,
                 .key_columns = {edges.source_column, edges.destination_column},
                 .value_columns = edges.feature_columns};
  const bool has_columns = edges.feature_columns && !edges.feature_columns->empty();
  const bool has_ends = !(edges.source_column + edges.destination_column).empty();
  if (source.files.npy ? has_columns || has_ends
                       : has_ends && source.files.preambles[0].format != Format::edges) {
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
    const Preamble& stated = source.files.preambles[file];
    if (stated.line == 0) continue;
    const std::string origin = fmt::format("{}:{}", edges.paths[file], stated.line);
    if (!two_sided && stated.nodes[0] != stated.nodes[1]) {
      throw Error(Code::bad_input, fmt::format("{}: a matrix of {} x {} joins two types of node; "
                                               "name them, as in --edge-type row,has,column",
                                               origin, stated.nodes[0], stated.nodes[1]));
    }
    for (const std::size_t end : {0, 1}) {
      set_count(source.types[end], stated.nodes[end], origin);
      graph_.nodes[source.types[end]].naming.first = 1;
    }
  }
  // The weights of METIS's nodes are their features, unless those come from elsewhere.
  const bool weighted = source.files.preambles[0].node_values > 0 && type.role == Role::message;
  sources_.push_back(std::move(source));
  const auto gives_features = [&](const NodeFiles& nodes) {
    return nodes.type == type.source && nodes.holds == NodeData::features;
  };
  if (weighted && std::ranges::none_of(request.node_files, gives_features)) {
    survey(NodeFiles{.type = type.source, .paths = edges.paths, .text = edges.text}, request);
  }
}

std::string FileIntake::words() const {
  std::string lines;
  for (const Source& source : sources_) {
    std::string all;
    for (std::size_t file = 0; file < source.files.paths.size(); ++file) {
      all += fmt::format("{}\n{}\n", source.files.paths[file], source.files.bytes.end(file));
    }
    lines += fmt::format(
        "{}{} from {} ({} bytes, {}){}, {} rows of .npy\n",
        source.edges && source.edges->undirected ? "undirected " : "",
        source.edges ? to_string(source.edges->type)
                     : array_name(source.types[0], source.spec.values_are + source.nodes->name),
        source.files.words(), source.files.bytes.total(),
        fingerprint(std::as_bytes(std::span(all))), spec_in_words(source.spec),
        source.npy_values ? source.npy_values->rows() : 0);
  }
  return lines;
}

Task<FileTable> FileIntake::read_source(Context& context, const Source& source,
                                        const std::filesystem::path& scratch) {
  std::vector<Naming> namings;
  for (const std::string& type : source.types) namings.push_back(graph_.nodes[type].naming);
  if (!source.files.npy) {
    co_return co_await read_text(context, source.files, source.spec, namings, scratch);
  }
  if (source.edges) co_return co_await read_npy_edges(context, source.files, namings, scratch);
  FileTable table;
  table.notes.push_back(fmt::format("{}: {} rows of {}, {} in id order", source.files.words(),
                                    source.npy_values->rows(), source.npy_values->format().words(),
                                    source.spec.values_are));
  co_return table;
}

/// Values get the other of their two types. For a name, all that refers to its type is read again.
void FileIntake::read_again(Context& context, Source& source) {
  const Misfit misfit = *std::exchange(source.table, std::nullopt)->misfit;
  if (misfit.key == Misfit::kValue) {
    if (!source.retyped.empty()) {
      context.refuse(
          fmt::format("neither float64 nor int64 holds all values; choose the columns to keep, or "
                      "round features with --float32\n  {}\n  {}",
                      source.retyped, misfit.why));
    }
    source.retyped = misfit.why;
    source.spec.integers = !source.spec.integers;
    return;
  }
  context.progress.say(misfit.why);
  const std::string& type = source.types[misfit.key];
  graph_.nodes[type].naming.kind = misfit.needs;
  graph_.nodes[type].naming.spelled = misfit.spelled;
  for (Source& other : sources_) {
    if (std::ranges::count(other.types, type) > 0) other.table.reset();
  }
}

Task<> FileIntake::read(Context& context, const std::filesystem::path& scratch) {
  for (std::size_t next = 0; next < sources_.size();) {
    Source& source = sources_[next++];
    if (source.table) continue;
    source.table = co_await read_source(context, source, scratch);
    if (!source.table->misfit) continue;
    read_again(context, source);
    next = 0;
  }

  for (Source& source : sources_) {
    for (const std::string& line : source.table->notes) context.progress.say(line);
    note_doubts(context, source);
    if (source.edges) {
      const Keys& sources = source.table->keys[0];
      const RangeBook shares = co_await context.book_of(sources.rows);
      co_await context.worker.run([&] { add_edges(source, shares, context.rank()); });
    } else {
      co_await context.worker.run([&] { add_nodes(source, context); });
    }
  }
  sources_.clear();
  co_await context.agree();
}

/// Names the options for two things that no file can show.
void FileIntake::note_doubts(Context& context, const Source& source) const {
  if (!source.edges || source.edges->type.role != Role::message) return;
  const Naming& naming = graph_.nodes.at(source.types[0]).naming;
  if (!naming.counted_by.empty() && naming.first == 0 && !source.spec.text.first_id) {
    context.progress.say(
        fmt::format("{}: id 0 is the first row of {}; pass --first-id 1 if ids count from 1",
                    source.files.words(), naming.counted_by));
  }
  if (source.types[0].empty() && source.table->ends_may_differ) {
    context.progress.say(
        source.files.words() +
        ": both ends name nodes of one type; if not, pass --edge-type SOURCE,RELATION,DESTINATION");
  }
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
  edges.symmetric = std::ranges::all_of(source.files.preambles, &Preamble::symmetric);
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

void FileIntake::add_nodes(Source& source, const Context& context) {
  const NodeFiles& files = *source.nodes;
  FileTable& table = *source.table;
  if (!table.values && !source.npy_values) {
    throw Error(Code::bad_input, "there is no row in " + source.files.words());
  }
  NodeTable rows{.in_order = table.keys.empty(),
                 .what = source.files.words(),
                 .paths = files.paths,
                 .lines = table.lines};
  if (!rows.in_order) rows.keys = std::move(table.keys[0]);
  const Naming& naming = graph_.nodes[files.type].naming;
  if (rows.in_order && !naming.count && naming.kind == NameKind::text && !source.spec.in_id_order &&
      files.holds != NodeData::owners) {
    throw Error(Code::bad_input,
                rows.what +
                    " has no ids, and the nodes' names are text; add a column of names, or pass "
                    "--id none if its rows follow the names in the order of their bytes");
  }

  ColumnPtr values = table.values;
  if (source.npy_values) {
    const RangeBook shares = RangeBook::even(source.npy_values->rows(), context.size());
    values = slice_of(source.npy_values, shares.begin(context.rank()), shares.size(context.rank()));
  } else if (files.holds == NodeData::features) {
    values = as_features(values, files.text);
    graph_.columns[array_name(files.type, kNodeFeatures)] = table.labels;
  } else {
    const Shape inner = values->format().inner == Shape{1} ? Shape() : values->format().inner;
    values = converted(values, {values->format().type, inner});
    if (!table.classes.empty()) graph_.classes[files.type] = table.classes;
  }

  if (files.holds != NodeData::owners) {
    rows.arrays[files.holds == NodeData::features ? kNodeFeatures
                : files.holds == NodeData::labels ? kNodeLabels
                                                  : node_array_key(files.name)] = values;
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
