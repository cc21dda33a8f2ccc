#include <rondo/partition/graph/graph.hpp>
#include <rondo/tools/run_ranks.hpp>

#include <fmt/core.h>
#include <malloc.h>

#include <iostream>
#include <limits>

namespace rondo::tools {
namespace {

double seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

void print(const graph::Summary& summary, const std::string& folder) {
  const auto& [nodes, edges, timings] = summary;
  fmt::print("{}: {} nodes, {} edges, {} part{}\n", folder, nodes.total(), edges.total(),
             nodes.parts(), nodes.parts() == 1 ? "" : "s");
  for (int part = 0; part < nodes.parts(); ++part) {
    fmt::print("  part-{}: {} nodes, {} edges\n", part, nodes.size(part), edges.size(part));
  }
  fmt::print(stderr, "rondo: reading took {:.2f} s, numbering {:.2f} s, placing {:.2f} s\n",
             seconds(timings.reading), seconds(timings.numbering), seconds(timings.placing));
}

struct Partition {
  JobOptions job;
  std::vector<std::string> files;
  std::string folder;
  std::string by = "src";
  std::optional<std::int64_t> num_nodes;
  std::string separator;
  bool header = false;
  bool no_header = false;

  void declare(Command& command) {
    command.option("EDGES", files, "Text edge lists, read as if they were one").required();
    command.option("-o,--output", folder, "The folder to make").required().value_name("DIR");
    command.option("--by", by, "The end of an edge whose owner gets it").choices({"src", "dst"});
    command
        .option("--num-nodes", num_nodes, "Take ids as row numbers below N, and keep all N nodes")
        .range(1, std::numeric_limits<std::int64_t>::max())
        .value_name("N");
    command.option("--separator", separator, "One character, tab or space (default: detected)")
        .value_name("CHAR");
    command.option("--header", header, "The first row names the columns (default: detected)");
    command.option("--no-header", no_header, "The first row is an edge");
    job.declare(command);
    command.example("rondo partition edges.txt -n 4 -o parts", "Cut a graph into four parts");
    command.example("rondo partition shards/*.csv -n 8 -o parts --by dst",
                    "Put each edge in the part of the node that it points to");
  }

  graph::TextOptions text_options() const {
    graph::TextOptions options{.num_nodes = num_nodes};
    if (header && no_header) throw UsageError("--header and --no-header exclude each other");
    if (header || no_header) options.header = header;
    if (separator == "tab" || separator == "\\t") {
      options.separator = '\t';
    } else if (separator == "space") {
      options.separator = ' ';
    } else if (separator.size() == 1) {
      options.separator = separator.front();
    } else if (!separator.empty()) {
      throw UsageError(
          fmt::format("--separator takes one character, tab or space, not '{}'", separator));
    }
    return options;
  }

  Task<> partition(Rank& rank, graph::TextOptions text, bool& failed) const {
    auto world = co_await Communicator::world(rank);
    const graph::PartitionOptions options{
        .by = by == "src" ? graph::End::source : graph::End::destination, .log = &std::cerr};
    Result<graph::Summary> result = co_await attempt(
        graph::partition_into(world, graph::Input::files(files, text), folder, options));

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

  int run() const {
    const graph::TextOptions text = text_options();
    // Chunks come and go by the thousand. Left to itself, malloc hands their pages back to the
    // kernel each time, which costs a tenth of the run.
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
    bool failed = false;
    const int code = run_ranks(job, [&](Rank& rank) { return partition(rank, text, failed); });
    return failed ? 1 : code;
  }
};

const Subcommand<Partition> registered("partition", "Cut a graph into one part a rank");

}  // namespace
}  // namespace rondo::tools
