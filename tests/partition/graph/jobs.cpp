#include "jobs.hpp"

#include <rondo/partition/graph/graph.hpp>
#include <rondo/runtime/runtime.hpp>

#include <sstream>

#include "support/ranks.hpp"
#include "support/temporary_folder.hpp"

namespace rondo::test {
namespace {

PlainPart plain(const graph::Part& part) {
  PlainPart copy{.sources = {part.sources().begin(), part.sources().end()},
                 .destinations = {part.destinations().begin(), part.destinations().end()}};
  for (auto id = part.nodes().begin(part.index()); id < part.nodes().end(part.index()); ++id) {
    copy.names.push_back(part.name(id));
  }
  return copy;
}

Task<> partition_here(Rank& rank, graph::Input input, const Setting& setting, Outcome& outcome) {
  auto world = co_await Communicator::world(rank);
  std::ostringstream log;
  graph::PartitionOptions options = setting.options;
  options.log = &log;
  try {
    graph::Summary summary;
    if (setting.folder.empty()) {
      const graph::Part part = co_await graph::partition(world, std::move(input), options);
      outcome.parts.push_back(plain(part));
      summary = {part.nodes(), part.edges()};
    } else {
      summary = co_await graph::partition_into(world, std::move(input), setting.folder, options);
    }
    outcome.node_bounds = summary.nodes.bounds();
    outcome.edge_bounds = summary.edges.bounds();
  } catch (const Error& error) {
    if (error.operation() != graph::kOperation) throw;
    outcome.error = error.what();
    outcome.code = error.code();
  }
  outcome.log = log.str();
  co_await world.barrier();  // The communicator must still work, even after an error.
}

Task<> look_up_here(Rank& rank, const std::string& path, const std::vector<graph::NodeId>& wanted,
                    std::vector<std::string>& names) {
  auto world = co_await Communicator::world(rank);
  const graph::Part part = co_await graph::partition(world, graph::Input::file(path));
  auto found = co_await attempt(graph::names_of(world, part, wanted));
  names = found ? found.value() : std::vector<std::string>{found.error().what()};
}

void erase_all(std::string& text, const std::string& piece) {
  for (std::size_t at = 0; (at = text.find(piece)) != std::string::npos;) {
    text.erase(at, piece.size());
  }
}

}  // namespace

Outcome partition_on_ranks(const std::function<graph::Input(int rank)>& input,
                           const Setting& setting) {
  std::vector<Outcome> by_rank(setting.ranks);
  const auto app = [&](Rank& rank) {
    return partition_here(rank, input(rank.id()), setting, by_rank[rank.id()]);
  };
  if (setting.transport == "sim") {
    simulate({.ranks = setting.ranks, .seed = setting.seed}, app);
  } else {
    on_ranks(setting.transport, setting.ranks, app);
  }

  Outcome all = by_rank[0];
  for (const Outcome& other : std::span(by_rank).subspan(1)) {
    if (other.error != all.error || other.node_bounds != all.node_bounds ||
        other.edge_bounds != all.edge_bounds || !other.log.empty()) {
      throw std::logic_error("the ranks came to different ends: " + all.error + "; " + other.error);
    }
    all.parts.insert(all.parts.end(), other.parts.begin(), other.parts.end());
  }
  if (!setting.folder.empty() && all.error.empty()) all.parts = load_folder(setting.folder);
  return all;
}

Outcome partition_files(const std::vector<std::string>& paths, const Setting& setting) {
  return partition_on_ranks([&](int) { return graph::Input::files(paths, setting.text); }, setting);
}

Outcome partition_text(const std::string& text, const Setting& setting) {
  const TemporaryFolder folder;
  Outcome outcome = partition_files({folder.write("edges", text)}, setting);
  erase_all(outcome.error, folder / "");
  erase_all(outcome.log, folder / "");
  return outcome;
}

std::vector<std::vector<std::string>> names_on_ranks(
    const std::string& path, const std::vector<std::vector<graph::NodeId>>& wanted) {
  std::vector<std::vector<std::string>> names(wanted.size());
  simulate({.ranks = static_cast<int>(wanted.size())}, [&](Rank& rank) {
    return look_up_here(rank, path, wanted[rank.id()], names[rank.id()]);
  });
  return names;
}

std::optional<Error> partition_with_a_death(const std::string& path, const std::string& folder,
                                            std::uint64_t seed) {
  const auto write_to = [&](std::string target) {
    return [&path, target](Rank& rank) -> Task<> {
      auto world = co_await Communicator::world(rank);
      co_await graph::partition_into(world, graph::Input::file(path), target, {.chunk_bytes = 16});
    };
  };
  const TemporaryFolder rehearsal;
  SimOptions options{.ranks = 3, .seed = seed};
  const int victim = static_cast<int>(seed % 3);
  const std::uint64_t steps = simulate(options, write_to(rehearsal / "out")).steps[victim];
  options.faults.push_back(Fault::crash_at_random_step(victim, steps));
  try {
    simulate(options, write_to(folder));
  } catch (const Error& error) {
    return error;
  }
  return std::nullopt;
}

PlainPart partition_temporaries() {
  using Ids = std::vector<graph::NodeId>;
  const Ids sources = {0, 2};
  const Ids destinations = {1, 0};
  PlainPart part;
  simulate({}, [&](Rank& rank) -> Task<> {
    auto world = co_await Communicator::world(rank);
    part = plain(co_await graph::partition(world, graph::Input::edges({3, sources, destinations})));
  });
  return part;
}

}  // namespace rondo::test
