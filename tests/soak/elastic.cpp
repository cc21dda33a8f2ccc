#include <fmt/core.h>

#include <csignal>

#include "elastic/career.hpp"
#include "soak/dice.hpp"
#include "soak/soak.hpp"
#include "soak/usage.hpp"
#include "support/process.hpp"

namespace rondo::soak {
namespace {

using namespace std::chrono_literals;
using test::Career;
using test::Ledger;

constexpr int kLongJobRanks = 4;
constexpr std::size_t kLongJobWords = 1000;

bool soak_careers(const Settings& settings) {
  constexpr int kReplayEvery = 50;
  constexpr int kMostFailures = 20;
  const bool is_replay = std::getenv("RONDO_SEED") != nullptr;
  std::size_t newcomers = 0, crashes = 0, leaves = 0, evictions = 0,
              finished = 0;  // NOLINT(*-isolate-*)
  int failures = 0;
  std::uint64_t tried = 0;
  explore(settings.seeds, [&](std::uint64_t number) {
    if (failures == kMostFailures) return;
    ++tried;
    const std::uint64_t seed = is_replay ? number : settings.first_seed + number;
    Career career = Career::draw(seed);
    try {
      career.run();
      if (Career again = Career::draw(seed); seed % kReplayEvery == 0) {
        again.run();
        if (again.counts != career.counts || again.report.steps != career.report.steps) {
          throw std::logic_error("it went otherwise the second time");
        }
      }
    } catch (const std::exception& error) {
      fmt::print(stderr, "soak: {}\nsoak: to replay it: RONDO_SEED={} ./x soak elastic\n",
                 error.what(), seed);
      ++failures;
    }
    if (is_replay) fmt::print("{}\n", career.story());
    newcomers +=
        std::ranges::count_if(career.started, [&](int id) { return id >= career.options.ranks; });
    crashes += career.report.crashed.size();
    leaves += career.left.size();
    evictions += std::ranges::count_if(career.failed, [](const auto& entry) {
      return std::string_view(entry.second.what()).find("was evicted") != std::string_view::npos;
    });
    finished += career.finished.empty() ? 0 : 1;
  });
  fmt::print(
      "elastic: {} seeds, {} failed\n  {} finished, with {} joins, {} crashes, {} leaves and {} "
      "evictions\n",
      tried, failures, finished, newcomers, crashes, leaves, evictions);
  return failures == 0;
}

/// Goes on until that many newcomers have come. Rank 0 stays throughout, and watches its process.
Task<> outlive_replacements(Rank& rank, std::int64_t replacements, bool is_real) {
  struct State {
    Ledger ledger;
    int newest = 0;
  } state{Ledger::after(0, rank.id() == 0 ? kLongJobWords : 0)};
  ElasticOptions options{.min_size = kLongJobRanks};
  if (is_real) options.evict_after = 2s;
  const Elastic job = co_await Elastic::start(rank, state, options);
  const auto step = [&](Communicator group) -> Task<std::uint64_t> {
    if (!is_real) co_await rank.sleep(20ms);
    co_return co_await test::share_step(group, job.steps());
  };
  Gauge gauge;
  for (const std::int64_t last = kLongJobRanks - 1 + replacements; state.newest < last;) {
    state.ledger.apply(co_await job.step(step));
    const Communicator& group = job.group();
    state.newest = group.members().back();
    if (rank.id() == 0) gauge.sample(state.newest / static_cast<double>(last));
    Dice dice(job.steps());
    const bool is_victim = group.rank() == 1 + dice.below(kLongJobRanks - 1);
    if (is_real && is_victim && job.steps() % 4 == 0 && state.newest < last) {
      std::raise(dice.one_in(500) ? SIGSTOP : dice.one_in(4) ? SIGTERM : SIGKILL);
    }
  }
  co_await job.finish();
  if (rank.id() != 0) co_return;
  if (state.ledger != Ledger::after(job.steps(), kLongJobWords))
    throw std::logic_error("the state is wrong");
  fmt::print("  {} replacements in {} steps, {}\n  {}\n", replacements, job.steps(),
             is_real ? "real" : "simulated", gauge.describe());
  if (replacements >= 1000) gauge.check();
}

}  // namespace

int play_member(std::int64_t replacements) {
  return run([=](Rank& rank) { return outlive_replacements(rank, replacements, true); });
}

bool soak_elastic(const Settings& settings) {
  if (!soak_careers(settings)) return false;
  if (std::getenv("RONDO_SEED") != nullptr || settings.replacements == 0) return true;

  const auto replacements = static_cast<int>(settings.replacements);
  SimOptions options{.ranks = kLongJobRanks, .seed = settings.first_seed, .nodes = {0, 0, 1, 1}};
  for (int turn = 1; turn <= replacements; ++turn) {
    options.faults.push_back(Fault::crash(turn, 500ms * turn));
    options.faults.push_back(Fault::join(500ms * turn + 400ms, turn % 3));
  }
  simulate(options, [=](Rank& rank) { return outlive_replacements(rank, replacements, false); });

  const std::string count = std::to_string(replacements);
  const test::Finished job = test::run_process(
      {test::program("rondo"), "run", "-n", std::to_string(kLongJobRanks), "--nodes", "0,0,1,1",
       "--replace", count, test::program("soak"), "member", count},
      {.limit = 1min + 1s * replacements});
  fmt::print("{}", job.out);
  constexpr std::size_t kShown = 2000;
  if (job.code != 0)
    fmt::print(stderr, "{}", job.err.substr(job.err.size() - std::min(job.err.size(), kShown)));
  return job.code == 0;
}

}  // namespace rondo::soak
