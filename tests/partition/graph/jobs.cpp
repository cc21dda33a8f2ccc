#include "jobs.hpp"

#include <rondo/partition/graph/graph.hpp>
#include <rondo/runtime/runtime.hpp>

#include <sstream>

#include "support/ranks.hpp"
#include "support/temporary_folder.hpp"

namespace rondo::test {
namespace {

PlainPart plain(const graph::Part& part) {
  PlainPart copy{.sources = values_of<graph::NodeId>(part.edges().index[0]),
                 .destinations = values_of<graph::NodeId>(part.edges().index[1])};
  const graph::RangeBook& book = part.nodes().book;
  for (auto id = book.begin(part.index); id < book.end(part.index); ++id) {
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
    if (setting.folder.empty()) {
      const graph::Part part = co_await graph::partition(world, std::move(input), options);
      outcome.whole.push_back(part);
    } else {
      const graph::Summary summary =
          co_await graph::partition_into(world, setting.folder, std::move(input), options);
      const graph::Store store(setting.folder);
      if (summary.nodes != store.summary().nodes || summary.edges != store.summary().edges) {
        throw std::logic_error("the summary is not that of the store");
      }
      for (int part = 0; world.rank() == 0 && part < summary.parts(); ++part) {
        outcome.whole.push_back(store.load_part(part));
      }
    }
  } catch (const Error& error) {
    if (error.operation() != graph::kOperation) throw;
    outcome.error = error.what();
    outcome.code = error.code();
  }
  outcome.log = log.str();
  co_await world.barrier();  // The communicator must still work, even after an error.
}

Task<> fetch_here(Rank& rank, const graph::Part& part, const std::vector<graph::NodeId>& wanted,
                  const std::string& type, Fetched& fetched, std::string& error) {
  auto world = co_await Communicator::world(rank);
  try {
    const std::vector<std::string> names = co_await graph::fetch_names(world, part, wanted, type);
    fetched.names[rank.id()] = names;
    const graph::Array rows = co_await graph::fetch_features(world, part, wanted, type);
    fetched.features[rank.id()] = rows;
  } catch (const Error& failure) {
    if (failure.operation() != graph::kOperation) throw;
    error = failure.what();
  }
  co_await world.barrier();
}

void run_on(const std::string& transport, int ranks, std::uint64_t seed, const App& app) {
  if (transport == "sim") {
    simulate({.ranks = ranks, .seed = seed}, app);
  } else {
    on_ranks(transport, ranks, app);
  }
}

void erase_all(std::string& text, const std::string& piece) {
  for (std::size_t at = 0; (at = text.find(piece)) != std::string::npos;) {
    text.erase(at, piece.size());
  }
}

}  // namespace

void Outcome::forget(const std::string& folder) {
  erase_all(error, folder);
  erase_all(log, folder);
}

Outcome partition_on_ranks(const std::function<graph::Input(int rank)>& input,
                           const Setting& setting) {
  std::vector<Outcome> by_rank(setting.ranks);
  const auto app = [&](Rank& rank) {
    return partition_here(rank, input(rank.id()), setting, by_rank[rank.id()]);
  };
  run_on(setting.transport, setting.ranks, setting.seed, app);

  Outcome all = by_rank[0];
  for (const Outcome& other : std::span(by_rank).subspan(1)) {
    if (other.error != all.error || !other.log.empty()) {
      throw std::logic_error("the ranks came to different ends: " + all.error + "; " + other.error);
    }
    all.whole.insert(all.whole.end(), other.whole.begin(), other.whole.end());
  }
  if (!setting.plain || all.whole.empty() || !all.whole[0].node_types.contains("")) return all;
  all.node_bounds = all.whole.back().nodes().book.bounds();
  all.edge_bounds = all.whole.back().edges().book.bounds();
  for (const graph::Part& part : all.whole) all.parts.push_back(plain(part));
  if (!setting.folder.empty() && all.parts != load_folder(setting.folder)) {
    throw std::logic_error("the loader does not give what the files hold");
  }
  return all;
}

Outcome partition_input(const graph::Input& input, const Setting& setting) {
  return partition_on_ranks([&](int) { return input; }, setting);
}

Outcome partition_files(const std::vector<std::string>& paths, const Setting& setting) {
  graph::Input input;
  const graph::EdgeFiles files{.paths = paths, .text = setting.text};
  input.add_files(files);
  if (setting.num_nodes) input.set_num_nodes(*setting.num_nodes);
  return partition_input(input, setting);
}

Outcome partition_text(const std::string& text, const Setting& setting) {
  const TemporaryFolder folder;
  Outcome outcome = partition_files({folder.write("edges", text)}, setting);
  outcome.forget(folder / "");
  return outcome;
}

Fetched fetch_on_ranks(const std::vector<graph::Part>& parts,
                       const std::vector<std::vector<graph::NodeId>>& wanted,
                       const std::string& type, const std::string& transport) {
  Fetched fetched;
  fetched.names.resize(parts.size());
  fetched.features.resize(parts.size());
  std::vector<std::string> errors(parts.size());
  run_on(transport, static_cast<int>(parts.size()), wanted[0].size(), [&](Rank& rank) {
    return fetch_here(rank, parts[rank.id()], wanted[rank.id()], type, fetched, errors[rank.id()]);
  });
  fetched.error = errors[0];
  if (errors != std::vector(parts.size(), errors[0])) throw std::logic_error("errors differ");
  return fetched;
}

std::optional<Error> partition_with_a_death(const std::string& path, const std::string& folder,
                                            std::uint64_t seed) {
  const auto write_to = [&](std::string target) {
    return [&path, target](Rank& rank) -> Task<> {
      auto world = co_await Communicator::world(rank);
      co_await graph::partition_into(world, target, graph::Input::file(path), {.chunk_bytes = 16});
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

std::optional<Error> partition_with_a_pause(const std::string& path, double share) {
  using namespace std::chrono_literals;
  std::optional<Error> seen;
  Duration took{};
  const auto app = [&](Rank& rank) -> Task<> {
    auto world = co_await Communicator::world(rank);
    const Result<graph::Part> part =
        co_await attempt(graph::partition(world, graph::Input::file(path), {.chunk_bytes = 16}));
    if (rank.id() == 1) took = rank.now();
    if (part) co_return;
    if (rank.id() == 0 && rank.now() < 1min) seen = part.error();
    throw part.error();
  };
  SimOptions options{.ranks = 3, .jitter = false, .timeout = 10s};
  simulate(options, app);
  options.faults.push_back(Fault::pause(1, std::chrono::duration_cast<Duration>(took * share), 1h));
  try {
    simulate(options, app);
  } catch (const Error&) {
    return seen;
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
    part = plain(co_await graph::partition(world, graph::Input::edges(sources, destinations)));
  });
  return part;
}

}  // namespace rondo::test
