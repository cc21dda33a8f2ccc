#include "elastic/career.hpp"

#include <rondo/runtime/task/loop.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "soak/dice.hpp"

namespace rondo::test {
namespace {

using namespace std::chrono_literals;
using soak::Dice;

constexpr int kItems = 12;

/// A rank that has crashed still unwinds, and sees what no real one would.
bool has_crashed() { return detail::Loop::current().abandoned(); }

/// Every first member goes in turn, and has a newcomer take its place.
void draw_turnover(Career& career, Dice& dice) {
  constexpr Duration kTurn = 400ms;
  SimOptions& options = career.options;
  career.must_survive = true;
  career.elastic.min_size = dice.one_in(2) ? options.ranks : 1;
  career.step_time = kTurn / 4;
  career.steps = 4 * options.ranks + 8;
  const int first = dice.below(options.ranks);
  for (int turn = 0; turn < options.ranks; ++turn) {
    const Duration at = kTurn * (turn + 1) + 1us * dice.spread(10'000, 10);
    options.faults.push_back(Fault::crash((first + turn) % options.ranks, at));
    options.faults.push_back(Fault::join(at + 1us * dice.spread(10'000, 10), dice.below(3)));
  }
}

void draw_fault(Career& career, Dice& dice, const std::vector<int>& nodes) {
  SimOptions& options = career.options;
  const auto all = static_cast<int>(nodes.size());
  const int rank = dice.below(all);
  const int other = (rank + 1 + dice.below(all - 1)) % all;
  const Duration at = 1us * dice.below(static_cast<int>(career.steps) * 300);
  const Duration length = 1us * dice.spread(4'000'000, 20);
  const auto cut = [&](int near, int far) {
    if (nodes[near] != nodes[far]) options.faults.push_back(Fault::cut(near, far, at));
  };
  const int kind = dice.below(12);
  if (kind < 5) options.faults.push_back(Fault::crash_at_random_step(rank, 100 << dice.below(4)));
  if (kind == 5) options.faults.push_back(Fault::crash(rank, at));
  if (kind == 6) options.faults.push_back(Fault::pause(rank, at, length));
  if (kind == 7)
    options.faults.push_back(Fault::cut(rank, other, at, length % options.host_timeout));
  if (kind == 8) career.leaves[rank] = dice.below(static_cast<int>(career.steps));
  if (kind == 9) cut(rank, other);
  if (kind < 10) return;
  for (int near = 0; near < all; ++near) {
    for (int far = 0; far < all; ++far) {
      if (nodes[near] == nodes[rank]) cut(near, far);
    }
  }
}

}  // namespace

std::uint64_t Ledger::sum_of(std::int64_t step) {
  std::uint64_t sum = 0;
  for (int item = 0; item < kItems; ++item) sum += soak::hash(step, item);
  return sum;
}

void Ledger::apply(std::uint64_t sum) {
  std::uint64_t place = 0;
  for (std::uint64_t& word : words) word = word * 3 + sum + ++place;
  latest[steps++] = std::to_string(sum);
  if (latest.size() > 3) latest.erase(latest.begin());
}

Ledger Ledger::after(std::int64_t steps, std::size_t words) {
  Ledger ledger{.words = std::vector<std::uint64_t>(words, 7)};
  while (ledger.steps < steps) ledger.apply(sum_of(ledger.steps));
  return ledger;
}

Task<std::uint64_t> share_step(Communicator group, std::int64_t step) {
  std::uint64_t sum = 0;
  for (int item = group.rank(); item < kItems; item += group.size()) sum += soak::hash(step, item);
  co_await group.allreduce(one(sum));
  co_return sum;
}

Career Career::draw(std::uint64_t seed) {
  Dice dice(soak::hash(seed, 19));
  Career career;
  SimOptions& options = career.options;
  options = {.ranks = 1 + dice.below(6), .seed = seed, .step_limit = 2'000'000};
  const int node_count = 1 + dice.below(4);
  for (int rank = 0; rank < options.ranks; ++rank) options.nodes.push_back(dice.below(node_count));
  options.host_timeout = dice.one_in(2) ? 50ms : 30'000ms;
  career.words = dice.one_in(40) ? 70'000 : dice.spread(3000, 4);
  career.steps = 4 + dice.below(8);
  if (options.ranks > 2 && dice.one_in(20)) {
    draw_turnover(career, dice);
    return career;
  }
  if (dice.one_in(2)) career.elastic.evict_after = 300ms;
  std::vector<int> nodes = options.nodes;
  for (int left = (options.ranks == 1 ? 1 : 0) + dice.below(4); left > 0; --left) {
    nodes.push_back(dice.below(node_count + 1));
    options.faults.push_back(Fault::join(1us * dice.spread(1500, 3), nodes.back()));
  }
  for (int left = dice.below(4); left > 0; --left) draw_fault(career, dice, nodes);
  return career;
}

Task<> Career::work(Rank& rank) {
  struct State {
    Ledger ledger;
    std::uint64_t history = 0;
  };
  // Only rank 0 begins with the right one.
  State state{Ledger::after(rank.id() == 0 ? 0 : 2, rank.id() == 0 ? words : rank.id())};
  const Elastic job = co_await Elastic::start(rank, state, elastic);
  started.insert(rank.id());
  const auto check = [&] {
    if (state.ledger == Ledger::after(job.steps(), words)) return;
    wrongs.push_back(fmt::format("rank {} has a wrong state at step {}", rank.id(), job.steps()));
  };
  check();
  std::uint64_t members = 0;
  const auto step = [&](Communicator group) -> Task<std::uint64_t> {
    if (group.size() < elastic.min_size) wrongs.emplace_back("a step has too few members");
    members = detail::stable_hash(std::as_bytes(std::span(group.members())));
    co_await rank.sleep(step_time);
    co_return co_await share_step(group, job.steps());
  };
  while (job.steps() < steps) {
    if (const auto plan = leaves.find(rank.id());
        plan != leaves.end() && job.steps() >= plan->second) {
      co_await job.leave();
      left.insert(rank.id());
      co_return;
    }
    state.ledger.apply(co_await job.step(step));
    counts.push_back({rank.id(), job.steps(), state.history});
    state.history = soak::hash(state.history, members);
  }
  co_await job.finish();
  check();
  counts.push_back({rank.id(), steps + 1, state.history});
  finished.insert(rank.id());
}

Task<> Career::live(Rank& rank) {
  const Result<> outcome = co_await attempt(work(rank));
  if (!outcome && !has_crashed()) failed.emplace(rank.id(), outcome.error());
}

void Career::run() {
  report = simulate(options, [this](Rank& rank) { return live(rank); });
  judge();
}

void Career::judge() const {
  const auto require = [](bool holds, const std::string& otherwise) {
    if (!holds) throw std::logic_error(otherwise);
  };
  require(wrongs.empty(), fmt::format("{}", fmt::join(wrongs, "; ")));
  // A member may count a step just as it is cut off, but nobody can build on that.
  std::map<std::int64_t, std::uint64_t> histories;
  for (const Count& count : counts) {
    require(histories.emplace(count.step, count.history).first->second == count.history,
            fmt::format("two jobs have taken step {}", count.step));
  }

  std::set<int> harmed(report.crashed.begin(), report.crashed.end());
  for (const Fault& fault : options.faults) {
    if (fault.kind == Fault::Kind::cut || fault.kind == Fault::Kind::pause) {
      harmed.insert({fault.rank, fault.other});
    }
  }
  const bool has_state = !harmed.contains(0) || !started.empty();
  const bool has_majority = std::cmp_less(2 * harmed.size() + leaves.size(), options.ranks);
  const bool survives = must_survive || (has_state && has_majority);
  require(!survives || !finished.empty(), "nobody has finished");
  require(!must_survive || std::ssize(finished) == options.ranks, "the job is not whole again");
  // Newcomers may overtake each other, so faults know them by other numbers.
  const auto is_newcomer = [this](int rank) { return rank >= options.ranks; };
  auto newcomers_excused = std::ranges::count_if(harmed, is_newcomer);
  for (const auto& [rank, error] : failed) {
    const bool is_excused = is_newcomer(rank) ? newcomers_excused-- > 0 : harmed.contains(rank);
    const bool is_loss = error.code() == Code::rank_lost || error.code() == Code::stopped;
    require(is_loss && (is_excused || !survives),
            fmt::format("rank {} has failed: {}", rank, error.what()));
  }
}

std::string Career::story() const {
  constexpr std::array kFaults{"crash", "crash", "crash", "pause", "cut", "slow", "join"};
  std::string text = fmt::format("{} steps on nodes {}, host timeout {} ms", steps,
                                 fmt::join(options.nodes, " "), options.host_timeout / 1ms);
  for (const Fault& fault : options.faults) {
    text += fmt::format("\n{} {} {} at {} ns for {} ns, step {}, node {}",
                        kFaults.at(static_cast<int>(fault.kind)), fault.rank, fault.other,
                        fault.at.count(), fault.length.count(), fault.step, fault.node);
  }
  for (const auto& [rank, error] : failed) text += fmt::format("\nrank {}: {}", rank, error.what());
  return text + fmt::format("\ncrashed: {}; left: {}; finished: {}", fmt::join(report.crashed, " "),
                            fmt::join(left, " "), fmt::join(finished, " "));
}

}  // namespace rondo::test
