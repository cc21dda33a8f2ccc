#include <rondo/partition/graph/store.hpp>
#include <rondo/tools/command.hpp>
#include <rondo/tools/traffic_chart.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>

namespace rondo::tools {
namespace {

double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

std::string row_in_words(const char* name, const std::optional<graph::Array>& array) {
  if (!array) return {};
  std::string text = fmt::format(", {} ", name);
  for (std::size_t i = 1; i < array->shape().size(); ++i) {
    text += fmt::format("{} x ", array->shape()[i]);
  }
  return text + array->type().numpy_name();
}

void print_types(const graph::Part& part) {
  for (const auto& [type, nodes] : part.node_types) {
    std::string arrays;
    for (const auto& [name, array] : nodes.arrays) arrays += row_in_words(name.c_str(), array);
    fmt::print("  {} {}{}nodes{}{}{}{}\n", nodes.book.total(), type, type.empty() ? "" : " ",
               row_in_words("names", nodes.names), row_in_words("features", nodes.features),
               row_in_words("labels", nodes.labels), arrays);
  }
  for (const auto& [type, edges] : part.edge_types) {
    fmt::print("  {} {}{}{}{}\n", edges.book.total(), to_string(type),
               row_in_words("features", edges.features), row_in_words("ids", edges.ids),
               edges.csr ? ", with CSR" : "");
  }
}

/// The fullest part's count over the mean.
template <class Count>
double balance_of(std::size_t parts, Count count_in) {
  std::int64_t most = 0;
  std::int64_t all = 0;
  for (int part = 0; std::cmp_less(part, parts); ++part) {
    most = std::max(most, count_in(part));
    all += count_in(part);
  }
  return ratio(most, all) * parts;
}

void print_parts(const graph::Summary& summary, const std::vector<graph::PartStatistics>& sizes) {
  graph::PartStatistics all;
  for (const graph::PartStatistics& own : sizes) {
    all = {all.nodes + own.nodes, all.edges + own.edges, all.cut_edges + own.cut_edges,
           all.bytes + own.bytes, all.halo_nodes + own.halo_nodes};
  }
  const double of_nodes = balance_of(sizes.size(), [&](int part) { return sizes[part].nodes; });
  const double of_edges = balance_of(sizes.size(), [&](int part) { return sizes[part].edges; });
  fmt::print("\n{:>5} {:>12} {:>13} {:>15} {:>8} {:>13} {:>6} {:>12}\n", "part", "nodes", "edges",
             "bytes", "balance", "cut edges", "cut", "halo nodes");
  const auto print_row = [&](const std::string& name, const graph::PartStatistics& own,
                             double balance) {
    fmt::print("{:>5} {:>12} {:>13} {:>15} {:>8.2f} {:>13} {:>5.1f}% {:>12}\n", name, own.nodes,
               own.edges, own.bytes, balance, own.cut_edges, 100 * ratio(own.cut_edges, own.edges),
               own.halo_nodes);
  };
  for (std::size_t part = 0; part < sizes.size(); ++part) {
    print_row(std::to_string(part), sizes[part],
              ratio(sizes[part].edges, all.edges) * sizes.size());
  }
  print_row("all", all, of_edges);

  fmt::print(
      "\nThe fullest parts have {:.2f} times the mean of nodes, and {:.2f} times that of edges.\n",
      of_nodes, of_edges);
  for (const auto& nodes : summary.nodes) {
    const std::string& type = nodes.first;
    if (summary.nodes.size() > 1) {
      fmt::print("  {:.2f} times the mean of {} nodes\n",
                 balance_of(sizes.size(), [&](int part) { return nodes.second.size(part); }), type);
    }
    if (!sizes[0].training_nodes.contains(type)) continue;
    fmt::print(
        "  {:.2f} times the mean of training {}{}nodes\n",
        balance_of(sizes.size(), [&](int part) { return sizes[part].training_nodes.at(type); }),
        type, type.empty() ? "" : " ");
  }
}

void write_file(const std::string& path, const std::string& text) {
  std::ofstream file(path, std::ios::binary);
  file << text;
  file.close();
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot write " + path);
}

struct Inspect {
  std::string folder;
  bool verify = false;
  std::string svg;
  std::string owners;
  std::string node_type;

  void declare(Command& command) {
    command.option("DIR", folder, "A folder that rondo partition wrote").required();
    command.option("--verify", verify, "Check every file against its checksum first");
    command.option("--svg", svg, "Draw the traffic between the parts").value_name("FILE");
    command.option("--write-owners", owners, "Write each node's part, as METIS's .part file")
        .value_name("FILE");
    command.option("--node-type", node_type, "Whose owners, in a heterogeneous graph")
        .value_name("TYPE");
    command.example("rondo inspect parts", "Show each part's size, balance and cut edges");
    command.example("rondo inspect parts --verify", "Make sure that a copy is whole");
  }

  int run() const {
    if (!node_type.empty() && owners.empty()) throw UsageError("--node-type needs --write-owners");
    const graph::Store store(folder);
    const graph::Summary& summary = store.summary();
    if (!owners.empty() && node_type.empty() && !summary.nodes.contains("")) {
      throw UsageError("the graph is heterogeneous, so --write-owners needs --node-type");
    }
    bool damaged = false;
    for (int part = 0; verify && part < summary.parts(); ++part) {
      for (const std::string& fault : store.verify(part)) {
        fmt::print(stderr, "rondo: {}\n", fault);
        damaged = true;
      }
    }
    if (damaged) return 1;
    if (!owners.empty()) {
      const graph::TableBook book = store.owners(node_type);
      write_file(owners,
                 fmt::format("{}{}", fmt::join(book.owners(), "\n"), book.total() > 0 ? "\n" : ""));
    }

    const graph::Part first = store.load_part(0);
    fmt::print("{}: {} part{}, edges by {}\n", folder, summary.parts(),
               summary.parts() == 1 ? "" : "s",
               summary.by == graph::End::source ? "source" : "destination");
    print_types(first);
    std::vector<graph::PartStatistics> sizes;
    for (int part = 0; part < summary.parts(); ++part) sizes.push_back(store.statistics(part));
    print_parts(summary, sizes);
    if (!svg.empty()) write_file(svg, draw_traffic(sizes));
    if (verify) fmt::print("Every file matches its checksum.\n");
    return 0;
  }
};

const Subcommand<Inspect> inspect_command("inspect", "Show and check a partitioned graph");

}  // namespace
}  // namespace rondo::tools
