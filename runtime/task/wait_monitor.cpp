#include <rondo/runtime/task/engine.hpp>
#include <rondo/runtime/task/log.hpp>
#include <rondo/runtime/task/wait_monitor.hpp>

#include <fmt/core.h>

#include <unordered_map>
#include <unordered_set>

namespace rondo::detail {

namespace {

std::vector<const Fiber*> fibers_of(const Loop& loop) {
  std::vector<const Fiber*> all;
  for (const Fiber& fiber : loop.fibers()) all.push_back(&fiber);
  return all;
}

std::string describe_waits(const Engine& engine, const std::vector<const Fiber*>& fibers) {
  constexpr std::size_t kMostLines = 40;
  std::vector<std::string> lines;
  for (const Fiber* fiber : fibers) {
    if (fiber->wait() == nullptr) {
      if (fiber != engine.loop.fiber()) lines.push_back(fiber->name() + " is busy");
    } else if (const std::string what = fiber->waits_for(); !what.empty()) {
      lines.push_back(fmt::format("{} waits for {}", fiber->name(), what));
    }
  }
  if (lines.size() > kMostLines) {
    lines[kMostLines] = fmt::format("and {} more tasks wait", lines.size() - kMostLines);
    lines.resize(kMostLines + 1);
  }
  if (lines.empty()) lines.emplace_back("waits for nothing that has a name");
  std::string text;
  for (const std::string& line : lines) text += fmt::format("  rank {}  {}\n", engine.id, line);
  return text;
}

}  // namespace

std::string describe_waits(const Engine& engine) {
  return describe_waits(engine, fibers_of(engine.loop));
}

std::string wait_report(const std::string& headline, Duration moment,
                        const std::map<int, std::string>& waits, std::vector<int> stuck) {
  std::string text = fmt::format("{} at {}:\n", headline, to_text(moment));
  for (const auto& [rank, lines] : waits) text += lines;
  std::erase_if(stuck, [&](int rank) { return waits.contains(rank); });
  if (!stuck.empty()) text += fmt::format("  and so on, for {}\n", name_ranks(stuck));
  text.pop_back();
  return text;
}

void WaitMonitor::look_soon() {
  constexpr Duration kPeriod = std::chrono::seconds(2);
  stirred_ = true;
  if (!engine_.loop.abandoned()) arm_in(kPeriod);
}

void WaitMonitor::fire() {
  stirred_ = false;
  if (!engine_.has_joined) return;  // Joining has warnings and a timeout of its own.
  arm_at(warn_of_long_waits());
  const std::vector<const Fiber*> stuck = stuck_in_cycles();
  if (stuck.empty()) return on_look_();
  const std::string report = wait_report("the job is deadlocked", engine_.loop.now(),
                                         {{engine_.id, describe_waits(engine_, stuck)}}, {});
  break_deadlock({Code::deadlock, report, {engine_.id}}, stuck);
}

Duration WaitMonitor::warn_of_long_waits() {
  constexpr std::size_t kMostRemembered = 1024;
  constexpr int kMostShown = 8;
  const Duration now = engine_.loop.now();
  Duration next = forever;
  int count = 0;
  for (const Fiber& fiber : engine_.loop.fibers()) {
    Wait* wait = fiber.wait();
    if (wait == nullptr || wait->kind() >= Wait::Kind::quiet) continue;
    if (wait->warning_due == Duration()) wait->warning_due = now + Limits::kWarnAfter;
    if (wait->warning_due <= now) {
      wait->warning_due = forever;
      const std::string what = fiber.waits_for();
      if (what.empty()) continue;
      // A loop that often waits this long for the same thing is warned of once too.
      if (warned_.size() == kMostRemembered) warned_.clear();
      if (!warned_.insert(fiber.name() + what).second || ++count > kMostShown) continue;
      log(LogLevel::warning, [&] {
        return fmt::format("{} has waited {} for {}", fiber.name(), to_text(Limits::kWarnAfter),
                           what);
      });
    }
    next = std::min(next, wait->warning_due);
  }
  if (count > kMostShown) {
    log(LogLevel::warning, [&] { return fmt::format("and so have {} more", count - kMostShown); });
  }
  return next;
}

bool WaitMonitor::is_idle() const {
  const Loop& loop = engine_.loop;
  if (!engine_.has_joined || loop.has_ready() || loop.has_work_timers() ||
      engine_.host.may_wake_rank()) {
    return false;
  }
  for (const Fiber& fiber : loop.fibers()) {
    if (fiber.wait()->kind() == Wait::Kind::endless) return false;
  }
  return true;
}

std::vector<const Fiber*> WaitMonitor::stuck_in_cycles() const {
  // A fiber can go on if it depends on no known fibers, or on one that can.
  std::unordered_multimap<const Fiber*, const Fiber*> waiters;
  std::unordered_set<const Fiber*> stuck;
  for (const Fiber& fiber : engine_.loop.fibers()) {
    if (fiber.wait() == nullptr) continue;
    for (const Fiber* blocker : fiber.wait()->blockers()) {
      waiters.emplace(blocker, &fiber);
      stuck.insert(&fiber);
    }
  }
  std::vector<const Fiber*> free;
  for (const auto& [blocker, waiter] : waiters) {
    if (!stuck.contains(blocker)) free.push_back(waiter);
  }
  while (!free.empty()) {
    const Fiber* fiber = free.back();
    free.pop_back();
    if (stuck.erase(fiber) == 0) continue;
    for (auto [it, end] = waiters.equal_range(fiber); it != end; ++it) free.push_back(it->second);
  }
  std::vector<const Fiber*> in_order;
  for (const Fiber& fiber : engine_.loop.fibers()) {
    if (stuck.contains(&fiber)) in_order.push_back(&fiber);
  }
  return in_order;
}

void WaitMonitor::break_deadlock(const Error& report) {
  std::vector<const Fiber*> stuck = fibers_of(engine_.loop);
  std::erase_if(stuck, [](const Fiber* fiber) { return fiber->waits_for().empty(); });
  break_deadlock(report, stuck);
}

void WaitMonitor::break_deadlock(const Error& report, const std::vector<const Fiber*>& stuck) {
  look_soon();
  if (!engine_.failure()) return engine_.fail(report);
  // These are shielded, or are in hooks.
  for (const Fiber* fiber : stuck) fiber->wait()->interrupt();
}

}  // namespace rondo::detail
