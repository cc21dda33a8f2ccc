// The passes of a partitioning, and the memory that each takes on a rank:
//
//   read    Parses this rank's share of the files and spools it. Rows in .npy files stay where they
//           are. It takes one block.
//   number  Integer names that lie close together are marked in a bitmap, which one allreduce
//           merges. Any other name is sent to the rank that holds its sorted range. It takes the
//           name cache and this rank's share of the names.
//   cut     Chooses each part's range, by histograms to balance edges, or from a table of owners.
//   place   Counts the rows for each part, which gives every chunk its offset, and streams the
//           chunks to the owner actors. It takes a few chunks for each rank, and 16 bytes for each
//           row that is keyed by id.
//
// CSR and keyed rows are sorted in a mapping of the output. That takes no private memory, but is
// slow once one part's array outgrows the machine's memory.
#include <rondo/partition/graph/columns/held.hpp>
#include <rondo/partition/graph/columns/naming.hpp>
#include <rondo/partition/graph/columns/spelling.hpp>
#include <rondo/partition/graph/cut/advice.hpp>
#include <rondo/partition/graph/cut/balance.hpp>
#include <rondo/partition/graph/cut/mincut/mincut.hpp>
#include <rondo/partition/graph/cut/placer.hpp>
#include <rondo/partition/graph/formats/batches.hpp>
#include <rondo/partition/graph/formats/description.hpp>
#include <rondo/partition/graph/formats/files.hpp>
#include <rondo/partition/graph/ids/numbering.hpp>
#include <rondo/partition/graph/ids/renumbering.hpp>
#include <rondo/partition/graph/partition.hpp>
#include <rondo/partition/graph/store/assembly.hpp>
#include <rondo/partition/graph/store/publishing.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::graph {
namespace detail {
namespace {

constexpr int kMostParts = 1 << 16;

void require(bool condition, const std::string& otherwise) {
  if (!condition) throw Error(Code::invalid_argument, otherwise);
}

std::vector<std::string> files_in(const Request& request) {
  std::vector<std::string> all = request.descriptions;
  const auto add = [&](const auto& paths) { all.insert(all.end(), paths.begin(), paths.end()); };
  for (const NodeFiles& nodes : request.node_files) add(nodes.paths);
  for (const EdgeFiles& edges : request.edge_files) {
    add(edges.paths);
    add(edges.feature_paths);
  }
  return all;
}

void check_options(const PartitionOptions& options) {
  require(options.parts >= 0 && options.parts <= kMostParts,
          fmt::format("there can be 1 to {} parts, not {}", kMostParts, options.parts));
  require(
      options.imbalance >= 0 && options.imbalance <= 1,
      fmt::format("the imbalance is a share from 0 to 1, such as 0.03, not {}", options.imbalance));
  if (options.method == Method::mincut) return;
  require(options.balance == Balance::nodes || options.balance == Balance::edges,
          "ranges balance either nodes or edges; the method mincut can balance more");
  require(options.edge_weights.empty(), "only the method mincut weighs edges");
}

std::string balance_in_words(Balance balance) {
  std::string words;
  for (std::size_t bit = 0; bit < kBalances.size(); ++bit) {
    if (has(balance, Balance(1 << bit))) (words += words.empty() ? "" : ",") += kBalances[bit];
  }
  return words;
}

void check_text(const char* what, const std::string& name) {
  require(to_utf32(name) && name.find('\0') == std::string::npos,
          fmt::format("the {} {} is not UTF-8 text", what, excerpt(name)));
}

/// A graph's types are all named, or it has one node type and no names.
void check_types(const RawGraph& graph) {
  const bool named = !graph.nodes.rbegin()->first.empty();
  const auto check = [&](const std::string& name) {
    require(name.empty() != named,
            "a graph's node types and relations must all have names, or none");
    check_text("type", name);
  };
  for (const auto& [type, nodes] : graph.nodes) check(type);
  for (const auto& [type, edges] : graph.edges) check(type.relation);
}

}  // namespace

/// One rank's way through the passes: read, number, cut, place.
class Partitioner {
 public:
  Partitioner(Communicator world, Input& input, const PartitionOptions& options)
      : context_(std::move(world), options),
        request_(std::move(input.request_)),
        scratch_(options.scratch) {}

  Task<Part> into_memory() {
    const bool reads = !files_in(request_).empty();
    context_.worker.stays_on_loop = !reads;
    co_await context_.worker.run([&] {
      const int parts = context_.options().parts;
      require(parts == 0 || parts == context_.size(), "in memory, each rank gets one part");
      if (reads && scratch_.empty()) scratch_ = std::filesystem::temp_directory_path();
    });
    co_await check_request("memory");
    Outputs outputs("");
    spools_ = reads;
    co_await run_passes(outputs, context_.size());
    const auto find = [&](const std::string& array) {
      return outputs.find(context_.rank(), array);
    };
    co_return assemble_part(manifest_, context_.rank(), find, "memory");
  }

  Task<Summary> into_folder(const std::string& folder) {
    co_await check_request(folder);
    const std::vector<std::string> inputs = files_in(request_);
    const auto fill = [&](Outputs& outputs) {
      if (scratch_.empty()) scratch_ = outputs.folder();
      return run_passes(outputs, context_.options().parts);
    };
    co_await write_store(context_, folder, inputs, manifest_, fill);
    co_return manifest_.summary;
  }

 private:
  /// Makes sure that the request is sound, and the same on every rank.
  Task<> check_request(std::string destination) {
    const PartitionOptions& options = context_.options();
    std::string lines = fmt::format(
        "into {} by {}, balancing {}{}{}{}{}, {} parts, chunks of {} and a name cache of {} "
        "bytes\n",
        destination, options.by == End::source ? "source" : "destination",
        balance_in_words(options.balance),
        options.method == Method::ranges
            ? ""
            : fmt::format(" within {} by mincut, with seed {} and weights {}", options.imbalance,
                          options.seed, excerpt(options.edge_weights)),
        options.undirected ? ", undirected" : "", options.csr ? ", with CSR" : "",
        options.force ? ", by force" : "", options.parts, options.chunk_bytes,
        options.name_cache_bytes);
    co_await context_.worker.run([&] {
      check_options(options);
      if (!options.scratch.empty()) File::scratch(scratch_);
      for (const std::string& path : request_.descriptions) add_described(path, request_);
      for (const auto& [type, count] : request_.num_nodes) {
        require(count >= 0, "the number of nodes is negative");
        graph_.nodes[type].naming.count = count;
        lines += fmt::format("{} {}\n", count, nodes_in_words(type));
      }
      for (const auto& [type, owners] : request_.owners) {
        lines += fmt::format("owners {} of {} in {} parts\n", fingerprint(owners.bytes()),
                             nodes_in_words(type), request_.owner_parts);
        take_owners(type, owners);
      }
      const bool has_owners =
          !request_.owners.empty() ||
          std::ranges::count(request_.node_files, NodeData::owners, &NodeFiles::holds) > 0;
      require(!has_owners || options.method == Method::ranges,
              "a table of owners leaves the method mincut nothing to choose");
      lines += files_.emplace(request_, graph_).words();
    });
    co_await context_.expect_same("what to partition", lines);
  }

  void take_owners(const std::string& type, const Array& owners) {
    const RangeBook shares = RangeBook::even(owners.rows(), context_.size());
    const auto share = std::make_shared<HeldColumn>(RowFormat());
    share->keep(owners.slice(shares.begin(context_.rank()), shares.size(context_.rank())));
    graph_.nodes[type].owners = {
        .in_order = true, .arrays = {{"", share}}, .what = "the table book"};
  }

  std::shared_ptr<GrowingColumn> make_column(const RowFormat& format) {
    if (!spools_) return std::make_shared<HeldColumn>(format);
    return std::make_shared<SpooledColumn>(std::make_shared<Spool>(scratch_), format);
  }

  /// `parts` is 0 if it is open.
  Task<> run_passes(Outputs& outputs, int parts) {
    Summary& summary = manifest_.summary;
    summary.by = context_.options().by;
    auto lap = [last = this_rank().now()]() mutable {
      const Duration now = this_rank().now();
      return now - std::exchange(last, now);
    };

    context_.progress.begin("reading");
    co_await read(outputs);
    summary.timings.reading = lap();

    context_.progress.begin("numbering nodes");
    for (auto& [type, nodes] : graph_.nodes) co_await give_ids(type, nodes, outputs.on_disk());
    const bool keeps_ranges = context_.options().method == Method::ranges &&
                              std::ranges::none_of(graph_.nodes, [](auto& nodes) {
                                return nodes.second.owners.has_value();
                              });
    context_.progress.begin("choosing ranges");
    co_await cut(parts);
    summary.timings.numbering = lap();

    // On disk there is no memory to save by sending tables together, and a bad one is found sooner.
    Placer placer(context_, outputs, summary.nodes);
    for (auto& [type, nodes] : graph_.nodes) {
      for (NodeTable& rows : nodes.tables) {
        context_.progress.begin("placing nodes");
        co_await placer.add_nodes(type, rows);
        if (outputs.on_disk()) co_await placer.place();
      }
    }
    for (auto& [type, edges] : graph_.edges) {
      context_.progress.begin("placing edges");
      const RangeBook book = co_await placer.add_edges(type, edges);
      summary.edges[type] = book;
      if (outputs.on_disk()) co_await placer.place();
    }
    co_await placer.place();
    if (keeps_ranges) co_await note_large_cut(context_, outputs, summary);
    manifest_.columns = std::move(graph_.columns);
    manifest_.classes = std::move(graph_.classes);
    summary.timings.placing = lap();
  }

  Task<> read(const Outputs& outputs) {
    co_await take_batches(context_, request_, graph_, column_maker_);
    co_await context_.worker.run([&] {
      if (graph_.nodes.empty()) graph_.nodes[""].naming.count = 0;
      for (const auto& [type, nodes] : graph_.nodes) check_room(type, nodes.naming, outputs);
    });
    co_await context_.agree();
    co_await files_->read(context_, scratch_);
    co_await context_.worker.run([&] {
      check_types(graph_);
      list_node_arrays();
      if (!graph_.nodes.contains("") || graph_.edges.contains({})) return;
      for (Keys& end : graph_.add_edges({}).ends) end.ids = counting(0, 0);
    });
    co_await context_.agree();
    note_lone_types();
  }

  void list_node_arrays() {
    for (const auto& [type, nodes] : graph_.nodes) {
      for (const NodeTable& rows : nodes.tables) {
        for (const auto& [key, column] : rows.arrays) {
          if (!key.starts_with(kNodeArray)) continue;
          const std::string name = key.substr(kNodeArray.size());
          require(!name.empty(), "an array of nodes needs a name");
          check_text("array's name", name);
          manifest_.node_arrays[type].insert(name);
        }
      }
    }
  }

  /// A node type that no edge type names is more often misspelt than meant.
  void note_lone_types() {
    for (const auto& nodes : graph_.nodes) {
      const bool named = std::ranges::any_of(graph_.edges, [&](const auto& edges) {
        return edges.first.source == nodes.first || edges.first.destination == nodes.first;
      });
      if (named || graph_.edges.empty()) continue;
      context_.progress.say(fmt::format("no edge type has the node type {}", excerpt(nodes.first)));
    }
  }

  /// Refuses an absurd count before any work is spent on it.
  void check_room(const std::string& type, const Naming& naming, const Outputs& outputs) const {
    if (!naming.count || (!outputs.on_disk() && naming.first == 0)) return;
    const std::uint64_t room = outputs.room() * (outputs.on_disk() ? 1 : context_.size());
    if (std::cmp_less_equal(*naming.count, room / sizeof(NodeId))) return;
    throw Error(
        Code::bad_input,
        fmt::format("{}{}{} {} are too many: their names alone take 8 bytes each, and there "
                    "is room for {} bytes",
                    naming.counted_by, naming.counted_by.empty() ? "" : ": ", *naming.count,
                    nodes_in_words(type), room));
  }

  /// Leaves every reference to the type as an id, and its names as its first table.
  Task<> give_ids(const std::string& type, NodeSet& nodes, bool on_disk) {
    Naming& naming = nodes.naming;
    ColumnPtr names;
    if (!naming.count) {
      const std::vector<Keys*> keys = graph_.keys_of(type);
      names = co_await number_nodes(context_, keys, naming, scratch_);
      const RangeBook runs = co_await context_.book_of(names->rows());
      naming.count = runs.total();
    } else if (on_disk || naming.first != 0 || nodes.owners ||
               context_.options().method == Method::mincut) {
      const RangeBook runs = RangeBook::even(*naming.count, context_.size());
      names = counting(naming.first + runs.begin(context_.rank()), runs.size(context_.rank()));
    }
    if (names)
      nodes.tables.insert(nodes.tables.begin(),
                          {.in_order = true, .arrays = {{kNodeNames, names}}});
    for (NodeTable& rows : nodes.tables) co_await number_rows(type, rows);
    if (nodes.owners) co_await number_rows(type, *nodes.owners);
  }

  Task<> number_rows(const std::string& type, NodeTable& rows) {
    if (!rows.in_order) co_return;
    const RangeBook shares = co_await context_.book_of(rows.arrays.begin()->second->rows());
    const Naming& naming = graph_.nodes[type].naming;
    if (shares.total() != naming.count) {
      context_.refuse(fmt::format("there are {} rows in {}, but {} {}{}", shares.total(), rows.what,
                                  *naming.count, nodes_in_words(type),
                                  !rows.paths.empty() && shares.total() > naming.count
                                      ? "; if some have no edge, give their number"
                                      : ""));
    }
    rows.keys.ids = counting(shares.begin(context_.rank()), shares.size(context_.rank()));
  }

  /// Chooses the book of each node type.
  Task<> cut(int parts) {
    int in_tables = request_.owner_parts;
    for (auto& [type, nodes] : graph_.nodes) {
      if (!nodes.owners) continue;
      const int named = co_await parts_in(context_, *nodes.owners, parts > 0 ? parts : kMostParts);
      in_tables = std::max(in_tables, named);
    }
    if (parts == 0) parts = in_tables > 0 ? in_tables : context_.size();
    if (context_.options().method == Method::mincut)
      co_await choose_owners(context_, graph_, parts);

    std::map<std::string, RangeBook>& books = manifest_.summary.nodes;
    for (auto& [type, nodes] : graph_.nodes) {
      books[type] = RangeBook::even(*nodes.naming.count, parts);
      if (!nodes.owners) continue;
      context_.progress.begin("renumbering nodes");
      const std::vector<Keys*> keys = graph_.keys_of(type);
      const RangeBook book = co_await renumber(context_, *nodes.owners, parts, keys, column_maker_);
      books[type] = book;
      for (NodeTable& rows : nodes.tables) rows.in_order = false;
    }
    co_await context_.worker.run([&] { add_reverses(); });
    co_await context_.agree();

    for (auto& [type, nodes] : graph_.nodes) {
      if (nodes.owners || context_.options().balance == Balance::nodes) continue;
      const RangeBook book =
          co_await balance_rows(context_, edges_decided_by(type), *nodes.naming.count, parts);
      books[type] = book;
    }
  }

  /// Afterwards `undirected` is set only where each edge is to be followed by its reverse.
  void add_reverses() {
    std::vector<EdgeType> two_sided;
    for (auto& [type, edges] : graph_.edges) {
      edges.undirected =
          type.role == Role::message && (edges.undirected || context_.options().undirected);
      if (edges.undirected && type.source != type.destination) two_sided.push_back(type);
      if (edges.symmetric || type.source != type.destination) edges.undirected = false;
    }
    for (const EdgeType& type : two_sided) {
      const EdgeType reverse{type.destination, "rev_" + type.relation, type.source};
      EdgeSet& edges = graph_.add_edges(reverse) = graph_.edges[type];
      std::swap(edges.ends[0], edges.ends[1]);
      // The two share their columns, which only the one that is sent second may free.
      EdgeSet& sent_first = graph_.edges[std::min(type, reverse)];
      for (Keys& end : sent_first.ends) end.ids = slice_of(end.ids, 0, end.ids->rows());
      for (auto& [name, column] : sent_first.arrays) column = slice_of(column, 0, column->rows());
      graph_.columns[array_name(reverse, kEdgeFeatures)] =
          graph_.columns[array_name(type, kEdgeFeatures)];
    }
  }

  std::vector<Table> edges_decided_by(const std::string& node_type) const {
    const End by = context_.options().by;
    std::vector<Table> tables;
    for (const auto& [type, edges] : graph_.edges) {
      if (type.role == Role::message &&
          (by == End::source ? type.source : type.destination) == node_type) {
        tables.push_back(table_of(type, edges, by));
      }
    }
    return tables;
  }

  Context context_;
  Request request_;
  std::filesystem::path scratch_;
  /// Whether rows that have to wait do so on disk.
  bool spools_ = true;
  ColumnMaker column_maker_ = [this](const RowFormat& format) { return make_column(format); };
  RawGraph graph_;
  std::optional<FileIntake> files_;
  Manifest manifest_;
};

}  // namespace detail

Task<Part> partition(Communicator world, Input input, PartitionOptions options) {
  detail::Partitioner partitioner(std::move(world), input, options);
  co_return co_await partitioner.into_memory();
}

Task<Summary> partition_into(Communicator world, std::string folder, Input input,
                             PartitionOptions options) {
  detail::Partitioner partitioner(std::move(world), input, options);
  co_return co_await partitioner.into_folder(folder);
}

}  // namespace rondo::graph
