#pragma once
#include <rondo/runtime/moved.hpp>
#include <rondo/runtime/result.hpp>
#include <rondo/runtime/task.hpp>
#include <rondo/runtime/task/scope.hpp>
#include <rondo/runtime/time.hpp>

#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

// Running tasks side by side. Each function here starts its tasks in the order given, and returns
// only when all of them have ended, so they may refer to the caller's variables.

namespace rondo {
namespace detail {

/// Awaits `task` and passes what it gives to `keep`.
template <class T, class Keep>
Task<> pass_on(Task<T> task, Keep keep) {
  if constexpr (std::is_void_v<T>) {
    co_await task;
    keep(Unit{});
  } else {
    T value = co_await task;
    keep(std::move(value));
  }
}

template <class T>
Task<> store(Task<T> task, std::optional<Value<T>>& slot) {
  return pass_on(std::move(task), [&slot](Value<T>&& value) { slot.emplace(std::move(value)); });
}

/// Keeps a coroutine lambda, and so its captures, until its task has ended.
template <class Body>
Task<> call(Body body) {
  co_await body();
}

Task<> run_all(std::vector<Task<>> tasks);
/// Ends with the first task that ends, and has its outcome.
Task<> run_any(std::vector<Task<>> tasks);
Task<> run_within(Duration limit, Task<> task);
Task<> run_shielded(Task<> task);

template <class... Tasks>
std::vector<Task<>> task_list(Tasks... tasks) {
  std::vector<Task<>> list;
  list.reserve(sizeof...(tasks));
  (list.push_back(std::move(tasks)), ...);
  return list;
}

/// Runs `task` under `run`, which knows only tasks that give nothing, and gives its value.
template <class T, class Run>
Task<T> run_under(Run run, Task<T> task) {
  std::optional<Value<T>> slot;
  co_await run(store(std::move(task), slot));
  if constexpr (!std::is_void_v<T>) co_return std::move(*slot);
}

template <std::size_t... I, class... T>
Task<std::tuple<Value<T>...>> all_of(std::index_sequence<I...> /*indices*/, Task<T>... tasks) {
  std::tuple<std::optional<Value<T>>...> slots;
  Task<> all = run_all(task_list(store(std::move(tasks), std::get<I>(slots))...));
  co_await all;
  co_return std::tuple<Value<T>...>(std::move(*std::get<I>(slots))...);
}

template <std::size_t I, class T, class Variant>
Task<> store_first(Task<T> task, std::optional<Variant>& first) {
  return pass_on(std::move(task), [&first](Value<T>&& value) {
    if (!first) first.emplace(std::in_place_index<I>, std::move(value));
  });
}

template <std::size_t... I, class... T>
Task<std::variant<Value<T>...>> any_of(std::index_sequence<I...> /*indices*/, Task<T>... tasks) {
  std::optional<std::variant<Value<T>...>> first;
  Task<> any = run_any(task_list(store_first<I>(std::move(tasks), first)...));
  co_await any;
  co_return std::move(*first);
}

}  // namespace detail

/// Gives every task's value, with `Unit` for `void`. The first failure cancels the others and is
/// rethrown.
template <class... T>
Task<std::tuple<detail::Value<T>...>> when_all(Task<T>... tasks) {
  return detail::all_of(std::index_sequence_for<T...>(), std::move(tasks)...);
}

inline Task<> when_all(std::vector<Task<>> tasks) { return detail::run_all(std::move(tasks)); }

template <class T>
Task<std::vector<T>> when_all(std::vector<Task<T>> tasks) {
  std::vector<std::optional<T>> slots(tasks.size());
  std::vector<Task<>> storing;
  for (Task<T>& task : tasks)
    storing.push_back(detail::store(std::move(task), slots[storing.size()]));
  co_await detail::run_all(std::move(storing));
  std::vector<T> values;
  values.reserve(slots.size());
  for (std::optional<T>& slot : slots) values.push_back(std::move(*slot));
  co_return values;
}

/// Gives the value, or the failure, of the first task to end; the variant's `index()` says which.
/// The others are cancelled. A `receive` among them leaves its message for the next.
template <class First, class... Rest>
Task<std::variant<detail::Value<First>, detail::Value<Rest>...>> when_any(Task<First> first,
                                                                          Task<Rest>... rest) {
  return detail::any_of(std::index_sequence_for<First, Rest...>(), std::move(first),
                        std::move(rest)...);
}

/// The same for any number of tasks: gives the winner's place and value. An empty list is refused.
template <class T>
Task<std::pair<std::size_t, detail::Value<T>>> when_any(std::vector<Task<T>> tasks) {
  std::optional<std::pair<std::size_t, detail::Value<T>>> first;
  std::vector<Task<>> racing;
  for (Task<T>& task : tasks) {
    auto keep = [&first, index = racing.size()](detail::Value<T>&& value) {
      if (!first) first.emplace(index, std::move(value));
    };
    racing.push_back(detail::pass_on(std::move(task), keep));
  }
  co_await detail::run_any(std::move(racing));
  co_return std::move(*first);
}

/// Cancels `task` once `limit` has passed, and throws `Code::timeout`, saying what it waited for.
template <class T>
Task<T> timeout(Duration limit, Task<T> task) {
  const auto run = [limit](Task<> inner) { return detail::run_within(limit, std::move(inner)); };
  return detail::run_under(run, std::move(task));
}

/// Runs `task` to its end even if the caller is cancelled: for clean-up that has to wait.
template <class T>
Task<T> shield(Task<T> task) {
  return detail::run_under(&detail::run_shielded, std::move(task));
}

/// Lets the rank's other tasks and its network run. A long computation should call it now and then.
Task<> yield();

/// A set of tasks that can grow while it runs. See `task_group`.
class TaskGroup {
 public:
  /// Runs `task` up to its first wait, and owns it from then on. Reports call it `name`.
  void spawn(Task<> task, std::string name = {}) { scope_.spawn(std::move(task), std::move(name)); }
  /// The same for a function that gives a task. The group keeps the function until that ends.
  template <detail::Callable Body>
  void spawn(Body&& body, std::string name = {}) {
    spawn(detail::call(detail::take(std::forward<Body>(body))), std::move(name));
  }
  /// Cancels every task of the group, the body too. The group then ends without an error.
  void cancel() { scope_.cancel(); }

 private:
  template <detail::Callable<TaskGroup&> Body>
  friend Task<> task_group(Body&& body);
  TaskGroup() = default;

  template <class Body>
  static Task<> run(Body body) {
    TaskGroup group;
    const auto run_body = [&]() -> Task<> {
      if constexpr (detail::is_task<std::invoke_result_t<Body&, TaskGroup&>>) {
        co_await body(group);
      } else {
        body(group);
        co_return;
      }
    };
    if (detail::this_task_is_cancelled()) group.cancel();
    group.spawn(run_body(), "group");
    co_await group.scope_.join();
  }

  detail::Scope scope_;
};

/// Calls `body(group)`, which may be a coroutine, and waits for it and for all that it spawned.
/// The first failure cancels the rest and is rethrown.
template <detail::Callable<TaskGroup&> Body>
Task<> task_group(Body&& body) {
  return TaskGroup::run(detail::take(std::forward<Body>(body)));
}

}  // namespace rondo
