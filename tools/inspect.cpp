#include <rondo/partition/graph/store.hpp>
#include <rondo/tools/command.hpp>

#include <fmt/core.h>

#include <algorithm>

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
    fmt::print("  {} {}{}nodes{}{}{}\n", nodes.book.total(), type, type.empty() ? "" : " ",
               row_in_words("names", nodes.names), row_in_words("features", nodes.features),
               row_in_words("labels", nodes.labels));
  }
  for (const auto& [type, edges] : part.edge_types) {
    fmt::print("  {} {}{}{}{}\n", edges.book.total(), to_string(type),
               row_in_words("features", edges.features), row_in_words("ids", edges.ids),
               edges.csr ? ", with CSR" : "");
  }
}

void print_parts(const graph::Store& store) {
  const int parts = store.summary().parts();
  std::vector<graph::PartStatistics> sizes;
  graph::PartStatistics all;
  graph::PartStatistics most;
  for (int part = 0; part < parts; ++part) {
    const graph::PartStatistics& own = sizes.emplace_back(store.statistics(part));
    all = {all.nodes + own.nodes, all.edges + own.edges, all.cut_edges + own.cut_edges,
           all.bytes + own.bytes};
    most = {std::max(most.nodes, own.nodes), std::max(most.edges, own.edges)};
  }
  fmt::print("\n{:>5} {:>12} {:>13} {:>15} {:>8} {:>13} {:>6}\n", "part", "nodes", "edges", "bytes",
             "balance", "cut edges", "cut");
  const auto print_row = [&](const std::string& name, const graph::PartStatistics& own,
                             std::int64_t load) {
    fmt::print("{:>5} {:>12} {:>13} {:>15} {:>8.2f} {:>13} {:>5.1f}%\n", name, own.nodes, own.edges,
               own.bytes, ratio(load, all.edges) * parts, own.cut_edges,
               100 * ratio(own.cut_edges, own.edges));
  };
  for (int part = 0; part < parts; ++part)
    print_row(std::to_string(part), sizes[part], sizes[part].edges);
  print_row("all", all, most.edges);
  fmt::print(
      "\nThe fullest parts have {:.2f} times the mean of nodes, and {:.2f} times that of edges.\n",
      ratio(most.nodes, all.nodes) * parts, ratio(most.edges, all.edges) * parts);
}

struct Inspect {
  std::string folder;
  bool verify = false;

  void declare(Command& command) {
    command.option("DIR", folder, "A folder that rondo partition wrote").required();
    command.option("--verify", verify, "Check every file against its checksum first");
    command.example("rondo inspect parts", "Show each part's size, balance and cut edges");
    command.example("rondo inspect parts --verify", "Make sure that a copy is whole");
  }

  int run() const {
    const graph::Store store(folder);
    const graph::Summary& summary = store.summary();
    bool damaged = false;
    for (int part = 0; verify && part < summary.parts(); ++part) {
      for (const std::string& fault : store.verify(part)) {
        fmt::print(stderr, "rondo: {}\n", fault);
        damaged = true;
      }
    }
    if (damaged) return 1;

    const graph::Part first = store.load_part(0);
    fmt::print("{}: {} part{}, edges by {}\n", folder, summary.parts(),
               summary.parts() == 1 ? "" : "s",
               summary.by == graph::End::source ? "source" : "destination");
    print_types(first);
    print_parts(store);
    if (verify) fmt::print("Every file matches its checksum.\n");
    return 0;
  }
};

const Subcommand<Inspect> registered("inspect", "Show and check a partitioned graph");

}  // namespace
}  // namespace rondo::tools
