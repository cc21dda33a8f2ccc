#include <rondo/runtime/concurrency.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo {
namespace detail {
namespace {

void refuse_empty(const std::vector<Task<>>& tasks) {
  if (std::ranges::any_of(tasks, [](const Task<>& task) { return !task; })) {
    throw Error(Code::invalid_argument, "a task in this list is empty or has been moved from");
  }
}

struct Race {
  Scope scope;
  bool decided = false;
  std::exception_ptr failure;
};

Task<> take_part(Race& race, Task<> task) {
  std::exception_ptr failure;
  try {
    co_await task;
  } catch (...) {
    failure = std::current_exception();
  }
  if (std::exchange(race.decided, true)) co_return;
  race.failure = failure;
  race.scope.cancel();
}

}  // namespace

Task<> run_all(std::vector<Task<>> tasks) {
  refuse_empty(tasks);
  Scope scope;
  if (this_task_is_cancelled()) scope.cancel();
  for (Task<>& task : tasks) scope.spawn(std::move(task));
  co_await scope.join();
}

Task<> run_any(std::vector<Task<>> tasks) {
  if (tasks.empty()) throw Error(Code::invalid_argument, "when_any needs at least one task");
  Race race;
  if (this_task_is_cancelled()) race.scope.cancel();
  for (Task<>& task : tasks) {
    if (!race.decided) race.scope.spawn(take_part(race, std::move(task)));
  }
  {
    const Discarding those_that_never_began;
    tasks.clear();
  }
  co_await race.scope.join();
  if (race.failure) std::rethrow_exception(race.failure);
}

Task<> run_within(Duration limit, Task<> task) {
  Scope scope;
  std::string waits;
  TimerFor timer([&] {
    waits = scope.describe_waits();
    scope.cancel();
  });
  timer.arm_in(limit);
  scope.has_deadline = timer.armed();
  if (this_task_is_cancelled()) scope.cancel();
  scope.spawn(std::move(task), "timeout");
  co_await scope.join();
  if (scope.interrupted()) {
    throw Error(Code::timeout, fmt::format("timed out after {}{}{}", to_text(limit),
                                           waits.empty() ? "" : ", waiting for ", waits));
  }
}

Task<> run_shielded(Task<> task) {
  Scope scope;
  scope.spawn(std::move(task), "shield");
  co_await scope.join(Scope::Cancellation::is_held_back);
}

}  // namespace detail

Task<> yield() { co_await detail::Yield(); }

}  // namespace rondo
