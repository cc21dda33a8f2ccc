#include <rondo/runtime/detail/engine.hpp>
#include <rondo/runtime/detail/log.hpp>
#include <rondo/runtime/detail/wait_monitor.hpp>

#include <fmt/core.h>

#include <unordered_map>
#include <unordered_set>

namespace rondo::detail {

void WaitMonitor::look_soon() {
  constexpr Duration kPeriod = std::chrono::seconds(2);
  stirred_ = true;
  if (!engine_.loop.abandoned()) arm_in(kPeriod);
}

void WaitMonitor::fire() {
  stirred_ = false;
  if (!engine_.has_joined()) return;  // Joining has warnings and a timeout of its own.
  arm_at(warn_of_long_waits());
  std::vector<const Fiber*> stuck = stuck_alone();
  if (stuck.empty()) stuck = stuck_in_cycles();
  if (!stuck.empty()) report_deadlock(stuck);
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
      const std::string what = wait->describe();
      if (what.empty()) continue;
      // A loop that often waits this long for the same thing is warned of once too.
      if (warned_.size() == kMostRemembered) warned_.clear();
      if (!warned_.insert(fiber.name() + what).second || ++count > kMostShown) continue;
      log(Level::warning, [&] {
        return fmt::format("{} has waited {} for {}", fiber.name(), to_text(Limits::kWarnAfter),
                           what);
      });
    }
    next = std::min(next, wait->warning_due);
  }
  if (count > kMostShown) {
    log(Level::warning, [&] { return fmt::format("and so have {} more", count - kMostShown); });
  }
  return next;
}

std::vector<const Fiber*> WaitMonitor::stuck_alone() const {
  const Loop& loop = engine_.loop;
  if (loop.has_ready() || loop.has_work_timers() || engine_.host.may_wake_rank() ||
      std::ssize(engine_.router.lost_in_order()) < engine_.size - 1) {
    return {};
  }
  std::vector<const Fiber*> all;
  for (const Fiber& fiber : loop.fibers()) {
    if (fiber.wait()->kind() == Wait::Kind::endless) return {};  // The program means to stay.
    all.push_back(&fiber);
  }
  return all;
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

void WaitMonitor::report_deadlock(const std::vector<const Fiber*>& stuck) {
  look_soon();
  if (engine_.failure()) {
    // Cancellation has not reached these: they are shielded, or are in hooks.
    for (const Fiber* fiber : stuck) fiber->wait()->interrupt();
    return;
  }
  std::string report = fmt::format("the job is deadlocked at {}:\n{}", to_text(engine_.loop.now()),
                                   engine_.describe_waits(stuck));
  report.pop_back();
  engine_.fail(std::make_exception_ptr(Error(Code::deadlock, report, {engine_.id})));
}

}  // namespace rondo::detail
