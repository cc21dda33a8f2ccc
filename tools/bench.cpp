#include <rondo/tools/bench/trial.hpp>
#include <rondo/tools/run_ranks.hpp>

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

namespace rondo::tools {
namespace {

/// An option that names one value out of a run of an enumeration's.
template <class Enum, Enum kFirst, Enum kLast>
struct Choice {
  std::string name;

  static std::vector<std::string> names() {
    std::vector<std::string> all;
    for (int i = static_cast<int>(kFirst); i <= static_cast<int>(kLast); ++i) {
      all.emplace_back(to_string(static_cast<Enum>(i)));
    }
    return all;
  }
  Enum value() const {
    const std::vector<std::string> all = names();
    return static_cast<Enum>(static_cast<int>(kFirst) +
                             (std::ranges::find(all, name) - all.begin()));
  }
};

struct Bench {
  JobOptions job;
  std::string operation;
  std::vector<std::uint64_t> sizes;
  Choice<DataType, DataType::int8, DataType::bfloat16> type{"float32"};
  Choice<Algorithm, Algorithm::automatic, Algorithm::pairwise> algorithm{"automatic"};
  Method method;
  bool json = false;

  void declare(Command& command) {
    std::vector<std::string> operations;
    for (const Collective& collective : kCollectives) operations.emplace_back(collective.name);
    command.option("OPERATION", operation, "What to time").required().choices(operations);
    command.option("--bytes", sizes, "Sizes to time; by default 8,1K,16K,256K,1M,16M,128M").size();
    command.option("--type", type.name, "The elements' type").choices(type.names());
    command.option("--algorithm", algorithm.name, "The algorithm").choices(algorithm.names());
    command.option("--shared-buffers", method.shared_buffers, "Use rondo::SharedAllocator");
    command.option("--batches", method.batches, "How many batches of calls to take the median of")
        .range(1, 10'000);
    command.option("--batch-ms", method.batch_milliseconds, "About how long a batch lasts")
        .range(1, 60'000);
    command.option("--json", json, "Print JSON");
    job.declare(command);
    command.example("rondo bench allreduce -n 2", "A float32 sum through shared memory");
    command.example("rondo bench alltoall -n 4 --transport tcp --bytes 16,1K,1M --json",
                    "Three sizes over TCP, for a script");
    command.example("srun -N 4 -n 32 rondo bench allreduce --type bfloat16 --algorithm ring",
                    "One algorithm on a cluster");
  }

  const Collective& collective() const {
    return *std::ranges::find(kCollectives, operation, &Collective::name);
  }

  int run() {
    method.type = type.value();
    method.algorithm = algorithm.value();
    if (collective().input == Extent::none) {
      if (!sizes.empty()) throw UsageError("a barrier has no size, so it takes no --bytes");
      sizes = {0};
    }
    if (sizes.empty()) sizes = {8, 1 << 10, 16 << 10, 256 << 10, 1 << 20, 16 << 20, 128 << 20};
    const std::uint64_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    for (const std::uint64_t bytes : sizes) {
      if (bytes % size_of(method.type) != 0) {
        throw UsageError(fmt::format("--bytes {} is not a whole number of {}-byte {} elements",
                                     bytes, size_of(method.type), type.name));
      }
      if (bytes > memory) {
        throw UsageError(fmt::format("--bytes {} is more than this machine's memory", bytes));
      }
    }
    return run_ranks(job, [this](Rank& rank) { return measure(rank); });
  }

  void print_heading(int ranks) const {
    const bool has_data = collective().input != Extent::none;
    fmt::print("{}{}{} on {} rank{}{}\n", has_data ? type.name + " " : "",
               collective().sums ? "sum " : "", operation, ranks, ranks == 1 ? "" : "s",
               has_data && method.shared_buffers ? ", in shared buffers" : "");
    fmt::print("{:>12}{:>14}{:>17}{:>11}  {}\n", "bytes", "microseconds", "algorithm GB/s",
               "bus GB/s", "algorithm");
  }

  Task<> measure(Rank& rank) const {
    const auto world = co_await Communicator::world(rank);
    auto results = nlohmann::ordered_json::array();
    for (const std::uint64_t bytes : sizes) {
      Trial trial(world, collective(), method, bytes);
      const Timing timing = co_await trial.run();
      co_await world.barrier();  // No figure is given until every rank has checked its result.
      const double bandwidth = static_cast<double>(timing.bytes) / timing.seconds / 1e9;
      const double bus = bandwidth * collective().bus_factor(rank.size());
      results.push_back({{"bytes", timing.bytes},
                         {"microseconds", timing.seconds * 1e6},
                         {"algorithm_gb_per_second", bandwidth},
                         {"bus_gb_per_second", bus},
                         {"algorithm", to_string(timing.algorithm)},
                         {"calls", timing.calls}});
      if (rank.id() != 0 || json) continue;
      if (results.size() == 1) print_heading(rank.size());
      fmt::print("{:>12}{:>14.2f}{:>17.3f}{:>11.3f}  {}\n", timing.bytes, timing.seconds * 1e6,
                 bandwidth, bus, to_string(timing.algorithm));
      std::fflush(stdout);
    }
    if (rank.id() == 0 && json) {
      const nlohmann::ordered_json report = {
          {"format_version", 1},  {"operation", operation},
          {"type", type.name},    {"shared_buffers", method.shared_buffers},
          {"ranks", rank.size()}, {"results", results}};
      fmt::print("{}\n", report.dump());
    }
  }
};
const Subcommand<Bench> bench_command("bench", "Time a collective, and check its results");

}  // namespace
}  // namespace rondo::tools
