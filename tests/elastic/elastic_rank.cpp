// elastic_rank STOP_FILE [MIN_SIZE]: takes steps until that file exists, and checks the state.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <filesystem>

#include "elastic/career.hpp"

namespace {

using namespace std::chrono_literals;
using rondo::test::Ledger;

constexpr std::size_t kWords = 100'000;

rondo::Task<> app(rondo::Rank& rank, std::string stop_file, int min_size) {
  struct State {
    Ledger ledger;
    int stops = 0;
  } state{Ledger::after(0, rank.id() == 0 ? kWords : 0)};
  const auto job =
      co_await rondo::Elastic::start(rank, state, {.min_size = min_size, .evict_after = 3s});
  std::vector<int> members;
  int stops = 0;
  const auto step = [&](rondo::Communicator group) -> rondo::Task<std::uint64_t> {
    co_await rank.sleep(20ms);
    stops = std::filesystem::exists(stop_file) ? 1 : 0;
    co_await group.allreduce(rondo::one(stops));
    co_return co_await rondo::test::share_step(group, job.steps());
  };
  while (state.stops == 0) {
    state.ledger.apply(co_await job.step(step));
    state.stops = stops;
    if (std::exchange(members, job.group().members()) == job.group().members()) continue;
    fmt::print("rank {} is process {} among {}.\n", rank.id(), ::getpid(), fmt::join(members, " "));
    std::fflush(stdout);
  }
  co_await job.finish();
  if (state.ledger != Ledger::after(job.steps(), kWords))
    throw std::logic_error("the state is wrong");
  fmt::print("rank {} has finished\n", rank.id());
}

}  // namespace

int main(int argc, char** argv) {
  return rondo::run(
      [&](rondo::Rank& rank) { return app(rank, argv[1], argc > 2 ? std::stoi(argv[2]) : 1); });
}
