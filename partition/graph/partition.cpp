#include <rondo/partition/graph/names/numbering.hpp>
#include <rondo/partition/graph/partition.hpp>
#include <rondo/partition/graph/route/held_edges.hpp>
#include <rondo/partition/graph/route/placement.hpp>
#include <rondo/partition/graph/store/manifest.hpp>
#include <rondo/partition/graph/store/npy.hpp>
#include <rondo/partition/graph/store/staging.hpp>
#include <rondo/partition/graph/text/reading.hpp>
#include <rondo/partition/graph/text/rows.hpp>

#include <fmt/core.h>

namespace rondo::graph {
namespace detail {

namespace fs = std::filesystem;

/// One rank's way through the passes: read, number, place.
class Partitioner {
 public:
  Partitioner(Communicator world, Input input, const PartitionOptions& options)
      : team_(std::move(world), options), input_(std::move(input.content_)) {}

  Task<Part> into_memory() {
    co_await check_request("memory");
    fs::path scratch;
    if (std::holds_alternative<TextInput>(input_)) {
      co_await team_.work([&] { scratch = fs::temp_directory_path(); });
    }
    Part part;
    part.index_ = team_.rank();
    const ArrayFactory in_memory = [&part](const std::string& name, const Layout& layout) {
      auto array = std::make_shared<MemoryArray>(layout);
      (name == kEdgeIndex ? part.edge_index_ : part.node_names_) = array;
      return array;
    };
    part.summary_ = co_await run_passes(scratch, in_memory);
    co_return part;
  }

  Task<Summary> into_folder(const std::string& folder) {
    co_await check_request(folder);
    std::optional<StagedFolder> staged;
    Result<Summary> result = co_await attempt(fill_and_publish(folder, staged));

    // No rank returns before the clearing up is over, as its exit may end the whole job.
    const auto clear_up = [&] { staged.reset(); };
    co_await offload(clear_up);
    if (result || team_.failed_together()) co_await team_.world().barrier();
    co_return std::move(result.value());
  }

 private:
  /// Makes sure that the request is sound, and the same on every rank.
  Task<> check_request(std::string destination) {
    const PartitionOptions& options = team_.options();
    const std::string mine =
        fmt::format("{} into {} by {}, with chunks of {} and a name cache of {} bytes",
                    std::visit([&](const auto& input) { return checked(input); }, input_),
                    destination, options.by == End::source ? "source" : "destination",
                    options.chunk_bytes, options.name_cache_bytes);
    const std::vector<std::string> requests = co_await team_.gather(mine);
    for (std::size_t rank = 1; rank < requests.size(); ++rank) {
      if (requests[rank] == requests[0]) continue;
      team_.throw_together(Error(Code::mismatch, fmt::format("ranks disagree on what to partition\n"
                                                             "  rank 0  {}\n  rank {}  {}",
                                                             requests[0], rank, requests[rank])));
    }
  }

  /// These two give the input in words, and fail the team if it is unsound.
  std::string checked(const Edges& input) {
    require(input.num_nodes >= 0, "the number of nodes is negative");
    return fmt::format("edges among {} nodes", input.num_nodes);
  }
  std::string checked(const TextInput& input) {
    const auto& [header, separator, num_nodes] = input.options;
    require(!input.paths.empty(), "there are no files to partition");
    require(num_nodes.value_or(0) >= 0, "the number of nodes is negative");
    require(!separator || is_separator(*separator),
            "a separator is a space, a tab or a punctuation mark other than \" # % + - .");
    std::string words = fmt::format("{} files", input.paths.size());
    if (header) words += *header ? " with a header" : " with no header";
    if (separator) words += fmt::format(" separated by '{}'", *separator);
    if (num_nodes) words += fmt::format(" of {} nodes", *num_nodes);
    return words;
  }
  void require(bool condition, const char* otherwise) {
    if (!condition) team_.fail(Error(Code::invalid_argument, otherwise));
  }

  Task<Summary> run_passes(const fs::path& scratch, const ArrayFactory& make_array) {
    Summary summary;
    auto lap = [last = this_rank().now()]() mutable {
      const Duration now = this_rank().now();
      return now - std::exchange(last, now);
    };

    NumberedGraph graph;
    if (const auto* text = std::get_if<TextInput>(&input_)) {
      std::shared_ptr<NamedEdges> named = co_await read_text(team_, *text, scratch);
      summary.timings.reading = lap();
      if (const auto num_nodes = text->options.num_nodes) {
        graph = keep_numbers(team_, {named, &named->integers}, *num_nodes);
      } else {
        graph = co_await number_nodes(team_, std::move(named), scratch);
      }
    } else {
      const auto held = std::make_shared<HeldEdges>(std::get<Edges>(std::move(input_)));
      const int rank = team_.rank();
      co_await team_.work([&] { held->check(rank); });
      co_await team_.agree();
      summary.timings.reading = lap();
      graph = keep_numbers(team_, held, held->num_nodes());
    }
    summary.timings.numbering = lap();

    summary.nodes = RangeBook::even(graph.num_nodes, team_.size());
    name_type_ = graph.names.type;
    co_await place_names(team_, graph.names, summary.nodes, make_array);
    graph.names = {};
    summary.edges = co_await place_edges(team_, *graph.edges, summary.nodes, make_array);
    co_await team_.work([&] { graph.edges.reset(); });
    summary.timings.placing = lap();
    co_return summary;
  }

  Task<Summary> fill_and_publish(const std::string& folder, std::optional<StagedFolder>& staged) {
    const bool leads = team_.rank() == 0;
    if (leads) co_await team_.work([&] { staged.emplace(folder); });
    const std::string staged_here = staged ? staged->path().string() : "";
    const std::vector<std::string> staged_paths = co_await team_.gather(staged_here);
    const fs::path root = staged_paths.front();

    const int rank = team_.rank();
    const fs::path own = root / fmt::format("part-{}", rank);
    co_await team_.work([&] {
      if (std::error_code failure; !fs::create_directory(own, failure)) {
        throw Error(Code::system,
                    fmt::format("rank {} cannot write in {}: {}; all ranks must share that folder",
                                rank, folder, failure.message()));
      }
    });
    co_await team_.agree();

    const ArrayFactory on_disk = [&own](const std::string& name, const Layout& layout) {
      return std::make_shared<NpyWriter>(own / (name + ".npy"), layout);
    };
    Summary summary = co_await run_passes(root, on_disk);
    co_await team_.work([&] { File::sync_folder(own); });
    co_await team_.agree();

    if (leads) {
      co_await team_.work([&] {
        write_manifest(root, {summary.nodes, summary.edges, team_.options().by, name_type_});
        staged->publish();
      });
    }
    co_await team_.agree();
    co_return summary;
  }

  Team team_;
  Input::Content input_;
  ElementType name_type_;
};

}  // namespace detail

Task<Part> partition(Communicator world, Input input, PartitionOptions options) {
  detail::Partitioner partitioner(std::move(world), std::move(input), options);
  co_return co_await partitioner.into_memory();
}

Task<Summary> partition_into(Communicator world, Input input, std::string folder,
                             PartitionOptions options) {
  detail::Partitioner partitioner(std::move(world), std::move(input), options);
  co_return co_await partitioner.into_folder(folder);
}

Task<std::vector<std::string>> names_of(Communicator world, const Part& part,
                                        std::span<const NodeId> nodes) {
  detail::Team team(std::move(world), {});
  const std::vector<NodeId> wanted(nodes.begin(), nodes.end());
  const auto wanted_by_rank = co_await team.gather(wanted);

  std::map<NodeId, std::string> known;
  co_await team.work([&] {
    for (const std::vector<NodeId>& theirs : wanted_by_rank) {
      for (const NodeId node : theirs) {
        if (part.nodes().owner(node) == part.index()) known.emplace(node, part.name(node));
      }
    }
  });
  const auto known_by_rank = co_await team.gather(known);

  std::vector<std::string> names;
  names.reserve(nodes.size());
  for (const NodeId node : nodes) names.push_back(known_by_rank[part.nodes().owner(node)].at(node));
  co_return names;
}

}  // namespace rondo::graph
