#include <rondo/tools/run_ranks.hpp>

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <span>

namespace rondo::tools {
namespace {

constexpr double kBatchSeconds = 0.05;
constexpr int kBatches = 9;

// The terms differ by rank and by place, and are small enough for float32 to add them exactly.
Task<> check_sum(Communicator& world, std::span<float> values) {
  constexpr std::size_t kPeriod = 251;
  const std::size_t rank = world.rank();
  const std::size_t size = world.size();
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<float>(i % kPeriod + rank);
  co_await world.allreduce(values);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t sum = i % kPeriod * size + size * (size - 1) / 2;
    if (values[i] == static_cast<float>(sum)) continue;
    throw Error(Code::failed, fmt::format("element {} of an allreduce of {} bytes is {}, not {}", i,
                                          values.size_bytes(), values[i], sum));
  }
}

// The slowest rank's mean time for a call.
Task<double> time_batch(Communicator& world, std::span<float> values, int calls) {
  co_await world.barrier();
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < calls; ++call) co_await world.allreduce(values);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  double seconds = elapsed.count() / calls;
  co_await world.allreduce(std::span(&seconds, 1), rondo::max);
  co_return seconds;
}

// The median batch's time for a call.
Task<double> time_allreduce(Communicator& world, std::uint64_t bytes) {
  std::vector<float> values(bytes / sizeof(float));
  co_await check_sum(world, values);
  std::ranges::fill(values, 0.0F);  // Anything else would overflow as it is summed again and again.
  const double estimate = co_await time_batch(world, values, 2);
  const auto calls = static_cast<int>(std::clamp(kBatchSeconds / estimate, 2.0, 1e7));
  std::array<double, kBatches> batches{};
  for (double& batch : batches) batch = co_await time_batch(world, values, calls);
  co_await check_sum(world, values);
  std::ranges::sort(batches);
  co_return batches[kBatches / 2];
}

struct Bench {
  JobOptions job;
  std::string operation;
  std::vector<std::uint64_t> sizes = {8,       1 << 10,  16 << 10, 256 << 10,
                                      1 << 20, 16 << 20, 128 << 20};
  bool json = false;

  void declare(Command& command) {
    command.option("OPERATION", operation, "What to time").required().choices({"allreduce"});
    command.option("--bytes", sizes, "Sizes to time; by default 8,1K,16K,256K,1M,16M,128M").size();
    command.option("--json", json, "Print JSON");
    job.declare(command);
    command.example("rondo bench allreduce -n 2", "A float32 sum through shared memory");
    command.example("rondo bench allreduce -n 4 --transport tcp --bytes 8,1K,1M --json",
                    "Three sizes over TCP, for a script");
  }

  int run() const {
    const std::uint64_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    for (const std::uint64_t bytes : sizes) {
      if (bytes % sizeof(float) != 0) {
        throw UsageError(fmt::format("--bytes {} is not a whole number of 4-byte floats", bytes));
      }
      if (bytes > memory) {
        throw UsageError(fmt::format("--bytes {} is more than this machine's memory", bytes));
      }
    }
    return run_ranks(job, [this](Rank& rank) { return measure(rank); });
  }

  Task<> measure(Rank& rank) const {
    auto world = co_await Communicator::world(rank);
    const bool prints_rows = rank.id() == 0 && !json;
    if (prints_rows) {
      fmt::print("float32 sum allreduce on {} rank{}\n{:>12}{:>14}{:>17}{:>11}\n", rank.size(),
                 rank.size() == 1 ? "" : "s", "bytes", "microseconds", "algorithm GB/s",
                 "bus GB/s");
    }
    auto results = nlohmann::ordered_json::array();
    for (const std::uint64_t bytes : sizes) {
      const double seconds = co_await time_allreduce(world, bytes);
      const double algorithm = static_cast<double>(bytes) / seconds / 1e9;
      // What each rank must send in any allreduce, so it can be compared with a link's speed.
      const double bus = algorithm * 2 * (rank.size() - 1) / rank.size();
      results.push_back({{"bytes", bytes},
                         {"microseconds", seconds * 1e6},
                         {"algorithm_gb_per_second", algorithm},
                         {"bus_gb_per_second", bus}});
      if (!prints_rows) continue;
      fmt::print("{:>12}{:>14.2f}{:>17.3f}{:>11.3f}\n", bytes, seconds * 1e6, algorithm, bus);
      std::fflush(stdout);
    }
    if (rank.id() == 0 && json) {
      const nlohmann::ordered_json report = {
          {"operation", operation}, {"ranks", rank.size()}, {"results", results}};
      fmt::print("{}\n", report.dump());
    }
  }
};
const Subcommand<Bench> registered("bench", "Time a collective, and check its results");

}  // namespace
}  // namespace rondo::tools
