#include <rondo/partition/graph/graph.hpp>
#include <rondo/tools/run_ranks.hpp>

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <set>

namespace rondo::tools {
namespace {

/// Set for the ranks, whose own stderr is a pipe, if the command's is a terminal.
constexpr const char* kOnTerminal = "RONDO_PROGRESS";

/// The signal that has asked this process to end, or 0.
std::atomic<int> stop_signal = 0;

/// Returns once one has come, so that the half-made folder can be removed. A second one kills.
Task<> until_stopped(Rank& rank) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_handler = [](int number) { stop_signal = number; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    sigaction(signal, &action, nullptr);
  }
  while (stop_signal == 0) co_await rank.sleep(std::chrono::milliseconds(50));
}

void print(const graph::Summary& summary, const std::string& folder) {
  constexpr int kMostPartsListed = 16;
  const int parts = summary.parts();
  const auto counts = [&](const auto& size_in) {
    std::int64_t nodes = 0;
    std::int64_t edges = 0;
    for (const auto& [type, book] : summary.nodes) nodes += size_in(book);
    for (const auto& [type, book] : summary.edges) {
      if (type.role == graph::Role::message) edges += size_in(book);
    }
    return fmt::format("{} nodes, {} edges", nodes, edges);
  };
  fmt::print("{}: {}, {} part{}\n", folder,
             counts([](const graph::RangeBook& book) { return book.total(); }), parts,
             parts == 1 ? "" : "s");
  for (const auto& [type, book] : summary.nodes) {
    if (!type.empty()) fmt::print("  {} {} nodes\n", book.total(), type);
  }
  for (const auto& [type, book] : summary.edges) {
    if (type != graph::EdgeType()) fmt::print("  {} {}\n", book.total(), to_string(type));
  }
  for (int part = 0; part < parts && parts <= kMostPartsListed; ++part) {
    fmt::print("  part-{}: {}\n", part,
               counts([&](const graph::RangeBook& book) { return book.size(part); }));
  }
  const graph::Timings& timings = summary.timings;
  fmt::print(
      stderr, "rondo: reading took {:.2f} s, numbering and cutting {:.2f} s, placing {:.2f} s\n",
      rondo::detail::to_seconds(timings.reading), rondo::detail::to_seconds(timings.numbering),
      rondo::detail::to_seconds(timings.placing));
}

/// Nothing if no column was named, and an empty list for "none".
std::optional<graph::Columns> chosen(const graph::Columns& columns) {
  if (columns.empty()) return std::nullopt;
  return columns.size() == 1 && columns[0] == "none" ? graph::Columns() : columns;
}

/// A pair of options, --NAME and --no-NAME, for what is otherwise detected.
struct Switch {
  void declare(Command& command, const char* if_on, const char* if_off) {
    command.option("--" + name, on, if_on);
    command.option("--no-" + name, off, if_off);
  }
  std::optional<bool> value() const {
    if (on && off) throw UsageError(fmt::format("--{0} and --no-{0} exclude each other", name));
    return on || off ? std::optional(on) : std::nullopt;
  }

  std::string name;
  bool on = false;
  bool off = false;
};

struct Partition {
  JobOptions job;
  std::vector<std::string> arguments;
  std::vector<std::string> files;
  std::string folder;
  std::string by = "src";
  std::string method = "ranges";
  std::vector<std::string> balance{"nodes"};
  std::optional<double> imbalance;
  std::string edge_weights;
  std::string scratch;
  graph::PartitionOptions options;

  // The rest say what a JSON file would.
  std::optional<std::int64_t> num_nodes;
  std::string node_features;
  std::string node_labels;
  std::vector<std::string> node_arrays;
  std::string owners;
  std::string edge_features;
  std::string positive;
  std::string negative;
  std::string source_column;
  std::string destination_column;
  std::string id_column;
  graph::Columns edge_columns;
  graph::Columns feature_columns;
  graph::Columns label_columns;
  std::string separator;
  std::string decimal;
  std::string format;
  std::string names;
  graph::Columns edge_type;
  std::optional<std::int64_t> first_id;
  Switch header{"header"};
  Switch node_header{"node-header"};
  Switch comments{"comments"};
  bool ignore_counts = false;
  bool float32 = false;

  void declare(Command& command) {
    command
        .option("EDGES", files,
                "Edge lists, Matrix Market, METIS or .npy, read as one; or a JSON file that "
                "describes a graph")
        .required();
    command.option("-o,--output", folder, "The folder to make").required().value_name("DIR");
    command.option("--force", options.force,
                   "Replace DIR if it is a store, once the new one is whole");
    command
        .option("--parts", options.parts,
                "How many parts to write (default: as many as --owners has, or else one a rank)")
        .range(1, 65536)
        .value_name("K");
    command.option("--by", by, "The end of an edge whose owner gets it").choices({"src", "dst"});
    command
        .option("--method", method,
                "ranges keeps the order of ids; mincut keeps neighbours together, and renumbers")
        .choices({"ranges", "mincut"});
    command
        .option("--balance", balance,
                "What the parts get equally many of: nodes (the default) or edges; with mincut "
                "both, and training and types")
        .choices({graph::kBalances.begin(), graph::kBalances.end()})
        .value_name("LIST");
    command
        .option("--imbalance", imbalance,
                "With mincut, the share by which a part may exceed the mean (default: 0.03)")
        .value_name("SHARE");
    command
        .option("--edge-weights", edge_weights,
                "With mincut, the edge feature that is its weight: a label, or a number from 1")
        .value_name("FEATURE");
    command.option("--seed", options.seed, "With mincut, another seed gives another cut")
        .value_name("N");
    command.option("--undirected", options.undirected, "Add the reverse of each edge");
    command.option("--csr", options.csr, "Write each part as CSR too, with its halo nodes");
    command.option("--scratch", scratch, "Where to spool the input (default: beside the output)")
        .value_name("DIR");
    command
        .option("--num-nodes", num_nodes, "Take ids as row numbers below N, and keep all N nodes")
        .range(1, std::numeric_limits<std::int64_t>::max())
        .value_name("N");

    const auto file = [&](const char* name, std::string& path, const char* help) {
      command.option(name, path, help).value_name("FILE");
    };
    file("--node-features", node_features,
         "A .npy with a row for each node, or a table keyed by id");
    file("--node-labels", node_labels, "The same for labels");
    command
        .option("--node-arrays", node_arrays,
                "More of those, by name; --balance training reads train_mask")
        .value_name("NAME=FILE,...");
    file("--edge-features", edge_features, "A .npy with a row for each edge");
    file("--positive-edges", positive, "Supervision edges, which go to their source's part");
    file("--negative-edges", negative, "The same for negative ones");
    file("--owners", owners, "Each node's part, as METIS writes it; nodes are renumbered to suit");

    command.option("--src", source_column, "The sources' column: a label, or a number from 1")
        .value_name("COLUMN");
    command.option("--dst", destination_column, "The destinations' column").value_name("COLUMN");
    command
        .option("--id", id_column,
                "The ids' column in a table of nodes, or none if it is in id order")
        .value_name("COLUMN");
    const auto columns = [&](const char* name, graph::Columns& list, const char* help) {
      command.option(name, list, help).value_name("LIST");
    };
    columns("--edge-columns", edge_columns,
            "The columns of edge features, or none (default: all numbers)");
    columns("--feature-columns", feature_columns,
            "The columns of --node-features (default: all numbers)");
    columns("--label-columns", label_columns,
            "The columns of --node-labels (default: all numbers)");
    command
        .option("--separator", separator,
                "In EDGES: one character, tab or space (default: detected)")
        .value_name("CHAR");
    header.declare(command, "In EDGES, the first row names the columns (default: detected)",
                   "In EDGES, the first row is an edge");
    node_header.declare(command, "The same for tables of nodes",
                        "In those, the first row is a node");
    comments.declare(command, "Lines that start with # or % are comments", "Such lines are rows");
    command.option("--format", format, "The format of EDGES (default: by the extension)")
        .choices({"edges", "mtx", "metis", "2xE", "json"});
    command.option("--names", names, "Whether 7 and 007 are one node or two, and NA is a name")
        .choices({"numbers", "text"});
    command.option("--first-id", first_id, "The id of the first row, where ids are row numbers")
        .range(0, 1)
        .value_name("0|1");
    command
        .option("--edge-type", edge_type, "SOURCE,RELATION,DESTINATION: the types that EDGES joins")
        .value_name("LIST");
    command.option("--ignore-counts", ignore_counts,
                   "Accept a file that has another number of edges than it states");
    command.option("--decimal", decimal, "The decimal mark of features (default: detected)")
        .choices({".", ","});
    command.option("--float32", float32, "Keep features from text as float32, not float64");
    job.declare(command);
    arguments = command.arguments;
    command.example("rondo partition edges.txt -n 4 -o parts", "Cut a graph into four parts");
    command.example("rondo partition edges.txt -n 4 --method mincut --balance nodes,edges -o parts",
                    "Cut few edges, with nodes and edges both balanced");
    command.example("rondo partition shards/*.csv.gz -n 8 --parts 64 --balance edges -o parts",
                    "Write 64 parts with equally many edges");
    command.example(
        "rondo partition edges.npy --node-features x.npy --node-labels y.npy -n 2 -o parts",
        "Give each part its nodes' features and labels");
    command.example("rondo partition graph.json -n 4 -o parts", "Cut a heterogeneous graph");
  }

  std::optional<char> separator_character() const {
    if (separator.empty()) return std::nullopt;
    if (separator == "tab" || separator == "\\t") return '\t';
    if (separator == "space") return ' ';
    if (separator.size() == 1) return separator.front();
    throw UsageError(
        fmt::format("--separator takes one character, tab or space, not '{}'", separator));
  }

  void check_usage() const {
    const auto refuse_if = [](bool wrong, const char* why) {
      if (wrong) throw UsageError(why);
    };
    // Otherwise all but the first of `--positive-edges shards/*` would be taken for EDGES.
    refuse_if(std::ranges::search(arguments, files).empty(),
              "name all EDGES together; an option takes one file, and a JSON file can list shards");
    refuse_if(!edge_type.empty() && edge_type.size() != 3,
              "--edge-type takes SOURCE,RELATION,DESTINATION");
    refuse_if(
        !edge_type.empty() && edge_type[0] != edge_type.back() &&
            (num_nodes || !node_arrays.empty() || !(node_features + node_labels + owners).empty()),
        "with two node types, a JSON file must say which has the count, features, labels or "
        "owners");
    refuse_if(!owners.empty() && (method == "mincut" || options.balance != graph::Balance::nodes),
              "--owners leaves --method and --balance nothing to choose");
    const bool one_of_two =
        options.balance == graph::Balance::nodes || options.balance == graph::Balance::edges;
    refuse_if(method == "ranges" &&
                  (imbalance || options.seed != 0 || !edge_weights.empty() || !one_of_two),
              "--imbalance, --seed, --edge-weights and any --balance but nodes or edges need "
              "--method mincut");
    refuse_if(imbalance && !(imbalance >= 0 && imbalance <= 1),
              "--imbalance is a share from 0 to 1, such as 0.03");
    std::set<std::string> array_names;
    for (const std::string& array : node_arrays) {
      refuse_if(
          array.find('=') == std::string::npos || array.starts_with('=') || array.ends_with('='),
          "--node-arrays takes NAME=FILE, with commas between several");
      refuse_if(!array_names.insert(array.substr(0, array.find('='))).second,
                "--node-arrays has a name twice");
    }
    refuse_if(!feature_columns.empty() && node_features.empty(),
              "--feature-columns needs --node-features");
    refuse_if(!label_columns.empty() && node_labels.empty(), "--label-columns needs --node-labels");
    refuse_if(!id_column.empty() && (node_features + node_labels).empty() && node_arrays.empty(),
              "--id needs --node-features, --node-labels or --node-arrays");
    const bool says_more =
        files.size() > 1 || num_nodes || header.value() || node_header.value() ||
        comments.value() || float32 || ignore_counts || first_id || !edge_columns.empty() ||
        !edge_type.empty() || !node_arrays.empty() ||
        !(node_features + node_labels + owners + edge_features + positive + negative +
          source_column + destination_column + separator + decimal + names)
             .empty();
    refuse_if(described() && says_more,
              "a JSON file names all files and says how to read them, so no option may");
  }

  bool described() const {
    return format.empty() ? files[0].ends_with(".json") || files[0].ends_with(".JSON")
                          : format == "json";
  }

  /// For EDGES.
  graph::TextOptions text_options() const {
    graph::TextOptions text{.header = header.value(),
                            .separator = separator_character(),
                            .float32 = float32,
                            .comments = comments.value(),
                            .ignore_counts = ignore_counts};
    if (!decimal.empty()) text.decimal = decimal.front();
    if (!format.empty())
      text.format = format == "edges"   ? graph::Format::edges
                    : format == "mtx"   ? graph::Format::matrix_market
                    : format == "metis" ? graph::Format::metis
                                        : graph::Format::two_rows;
    if (!names.empty()) text.names = names == "text" ? graph::Names::text : graph::Names::numbers;
    if (first_id) text.first_id = static_cast<int>(*first_id);
    return text;
  }

  graph::Input input() const {
    if (described()) return graph::Input::described(files[0]);
    graph::Input input;
    graph::EdgeType type;
    if (!edge_type.empty()) type = {edge_type[0], edge_type[1], edge_type[2]};
    if (num_nodes) input.set_num_nodes(*num_nodes, type.source);
    const graph::TextOptions text = text_options();

    const auto add_nodes = [&](graph::NodeData holds, const std::string& path,
                               const graph::Columns& columns, const std::string& name = "") {
      graph::NodeFiles table{type.source, holds,           {path}, text.for_other_files(),
                             "",          chosen(columns), name};
      if (holds != graph::NodeData::owners) {
        table.id_column = id_column;
        table.text.header = node_header.value();
      }
      if (!path.empty()) input.add_files(table);
    };
    add_nodes(graph::NodeData::features, node_features, feature_columns);
    add_nodes(graph::NodeData::labels, node_labels, label_columns);
    add_nodes(graph::NodeData::owners, owners, {});
    for (const std::string& array : node_arrays) {
      const std::size_t sign = array.find('=');
      add_nodes(graph::NodeData::array, array.substr(sign + 1), {}, array.substr(0, sign));
    }

    graph::EdgeFiles edges{
        type, files, text, source_column, destination_column, chosen(edge_columns)};
    if (!edge_features.empty()) edges.feature_paths.push_back(edge_features);
    input.add_files(edges);
    const auto add_pairs = [&](graph::Role role, const std::string& path) {
      type.role = role;
      const graph::EdgeFiles pairs{type, {path}, text.for_other_files()};
      if (!path.empty()) input.add_files(pairs);
    };
    add_pairs(graph::Role::positive, positive);
    add_pairs(graph::Role::negative, negative);
    return input;
  }

  Task<> partition(Rank& rank, const graph::Input& input, bool& failed) const {
    auto world = co_await Communicator::world(rank);
    auto outcome = co_await when_any(until_stopped(rank),
                                     attempt(graph::partition_into(world, folder, input, options)));
    if (stop_signal != 0) std::raise(stop_signal);
    Result<graph::Summary>& result = std::get<1>(outcome);

    failed = !result && result.error().operation() == graph::kOperation;
    if (failed) {
      // Every rank has this error. One reports it, before any can exit and so end the job.
      if (world.rank() == 0) fmt::print(stderr, "rondo: {}\n", result.error().what());
      co_await world.barrier();
      co_return;
    }
    const graph::Summary& summary = result.value();
    if (world.rank() == 0) print(summary, folder);
  }

  int run() {
    options.balance = {};
    for (const std::string& kind : balance) {
      const auto bit = std::ranges::find(graph::kBalances, kind) - graph::kBalances.begin();
      options.balance = options.balance | graph::Balance(1 << bit);
    }
    check_usage();
    const graph::Input graph = input();
    if (isatty(STDERR_FILENO) != 0) setenv(kOnTerminal, "1", 0);
    const char* const on_terminal = std::getenv(kOnTerminal);
    options.progress = on_terminal != nullptr && std::string_view(on_terminal) == "1";
    options.by = by == "src" ? graph::End::source : graph::End::destination;
    options.method = method == "ranges" ? graph::Method::ranges : graph::Method::mincut;
    options.imbalance = imbalance.value_or(options.imbalance);
    options.edge_weights = edge_weights;
    options.scratch = scratch;
    options.log = &std::cerr;

    std::signal(SIGXFSZ, SIG_IGN);  // A limit on file sizes is then reported as a full disk is.
    bool failed = false;
    const int code = run_ranks(job, [&](Rank& rank) { return partition(rank, graph, failed); });
    return failed ? 1 : code;
  }
};

const Subcommand<Partition> partition_command("partition", "Cut a graph into parts");

}  // namespace
}  // namespace rondo::tools
