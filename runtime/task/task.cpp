#include <rondo/runtime/result.hpp>
#include <rondo/runtime/task/log.hpp>

#include <fmt/core.h>

#include <mutex>
#include <set>

namespace rondo::detail {
namespace {

thread_local int discarding = 0;
thread_local bool next_is_excused = false;

/// A task that goes with one that has failed, or is cancelled, was not forgotten.
template <class Describe>
void report_unawaited(Describe describe) noexcept {
  if (std::exchange(next_is_excused, false) || discarding > 0 || std::uncaught_exceptions() > 0 ||
      this_task_is_cancelled())
    return;
  static std::mutex mutex;
  static auto& reported = *new std::set<std::string>;  // A static task may be destroyed later.
  try {
    const std::string task = describe();
    const std::scoped_lock lock(mutex);
    if (!reported.insert(task).second) return;
    log(LogLevel::warning, [&] {
      return fmt::format("a task was made and never awaited, so it did nothing: {}", task);
    });
  } catch (...) {  // There is no memory for the text, or RONDO_LOG is wrong.
  }
}

}  // namespace

void excuse_other_branch() noexcept { next_is_excused = true; }

Discarding::Discarding() noexcept { ++discarding; }
Discarding::~Discarding() { --discarding; }

void discard(std::coroutine_handle<> frame, std::source_location origin) noexcept {
  if (!frame.done()) {
    report_unawaited([&] {
      return fmt::format("{} ({}:{})", origin.function_name(), origin.file_name(), origin.line());
    });
  }
  const Discarding its_arguments;
  frame.destroy();
}

void discard(Deferred* work) noexcept {
  report_unawaited([&] { return work->describe(); });
  delete work;
}

void throw_miscompiled(std::source_location origin) {
  throw Error(Code::invalid_argument,
              fmt::format("g++ 12 has miscompiled {} ({}:{}), which has a co_await in a condition "
                          "and no local variable. Give the awaited value a name first",
                          origin.function_name(), origin.file_name(), origin.line()));
}

void throw_spent_task() {
  throw Error(Code::invalid_argument, "this task is empty or has already been awaited");
}

}  // namespace rondo::detail
