#include <rondo/partition/dag/error.hpp>
#include <rondo/partition/dag/search/advice.hpp>
#include <rondo/partition/dag/search/search.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace rondo::dag::detail {
namespace {

constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};

/// A value for --memory: `bytes`, rounded up by a sixteenth at most.
std::string size_argument(Bytes bytes) {
  std::size_t unit = 0;
  for (; bytes >= 16 * Bytes{1024}; ++unit) bytes = bins_for(bytes, 1024);
  return fmt::format("{}{}", bytes, unit == 0 ? "" : kUnits[unit]);
}

/// Names the step that needs most by itself, of those in the parts of `tightest` that do not fit.
/// `offered` is the largest device's memory, and `memory` an option that would do.
std::string name_too_big(const Problem& problem, const Assignment& tightest, Bytes offered,
                         const std::string& memory) {
  const Network& network = problem.network;
  const Bytes limit = problem.devices.largest();
  const std::vector<Measure> parts = measure_parts(network, tightest);
  GrowingPart alone(network);
  int biggest = 0;
  Bytes need = 0;
  for (int step = 0; step < network.size(); ++step) {
    const Bytes in_its_part = parts[tightest[step]].memory.total();
    if (in_its_part <= limit) continue;
    alone.push(step);
    if (const Bytes own = std::min(alone.memory(), in_its_part); own > need) {
      biggest = step;
      need = own;
    }
    alone.pop();
  }
  const Operation& operation = network.graph.operations[network.steps[biggest].operation];
  need += network.graph.reserve;
  const bool look_alike = readable_size(need) == readable_size(offered);
  const auto show = [&](Bytes bytes) {
    return look_alike ? fmt::format("{} bytes", bytes) : readable_size(bytes);
  };
  return fmt::format("{}{} needs {}, but {} has {}; try {}{}", operation.name,
                     operation.type.empty() ? "" : " (" + operation.type + ")", show(need),
                     problem.devices.are_alike() ? "a device" : "the largest device", show(offered),
                     memory, operation.advice.empty() ? "" : ", or " + operation.advice);
}

}  // namespace

std::string readable_size(Bytes bytes) {
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return fmt::format("{:.4g} {}", amount, kUnits[unit]);
}

Assignment tightest_fit_or_throw(const Problem& problem, const SplitOptions& options,
                                 bool is_proved) {
  const Network& network = problem.network;
  const Devices& devices = problem.devices;
  const int count = devices.count() == Devices::kAnyNumber ? 0 : devices.count();

  const Outcome fewest = search({network, Devices({devices.largest()}, 0), Goal::parts}, {});
  if (score_of(problem, fewest.best)) return *fewest.best;
  const Outcome least = search({network, Devices({}, count), Goal::memory}, {});
  if (score_of(problem, least.best)) return *least.best;

  const Bytes offered = std::ranges::max(options.memory);
  const std::string memory = "--memory " + size_argument(least.score.cost + network.graph.reserve) +
                             (devices.are_alike() ? "" : fmt::format(" --devices {}", count));
  const std::string verdict =
      fmt::format("{} {} {}", is_proved ? "no plan fits" : "no plan was found for",
                  count == 0 ? "any number of" : std::to_string(count),
                  devices.are_alike()
                      ? fmt::format("device{} of {}", count == 1 ? "" : "s", readable_size(offered))
                      : "devices of these sizes");
  if (fewest.best) {
    const std::string more =
        fmt::format("--devices {}{}", fewest.score.parts,
                    devices.are_alike() ? "" : " with --memory " + size_argument(offered));
    throw Error(Code::does_not_fit, fmt::format("{}; try {}, or {}", verdict, more, memory));
  }
  const Outcome finest = count == 0 ? least : search({network, Devices({}, 0), Goal::memory}, {});
  throw Error(Code::does_not_fit, finest.score.cost > devices.largest()
                                      ? name_too_big(problem, *finest.best, offered, memory)
                                      : fmt::format("{}; try {}", verdict, memory));
}

}  // namespace rondo::dag::detail
