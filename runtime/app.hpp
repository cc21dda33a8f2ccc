#pragma once
#include <rondo/runtime/moved.hpp>
#include <rondo/runtime/task.hpp>

#include <concepts>
#include <functional>
#include <memory>

namespace rondo {

class Rank;

/// A rank's program: anything that can be called as `Task<> app(Rank&)`. The callable is kept until
/// the task has ended, so a coroutine lambda may use its captures. Copies share it.
class App {
 public:
  template <class Body>
    requires(!std::same_as<Body, App> && std::invocable<Body&, Rank&>)
  App(Body body) {
    constexpr bool kGivesTask = std::same_as<std::invoke_result_t<Body&, Rank&>, Task<>>;
    static_assert(kGivesTask, "rondo: a rank's program must return rondo::Task<>; to fail, throw");
    if constexpr (kGivesTask) {
      body_ = [kept = std::make_shared<Body>(std::move(body))](Rank& rank) {
        return (*kept)(rank);
      };
    }
  }
  template <class Body>
  App(detail::Moved<Body> body) : App(std::move(*body.value)) {}

  Task<> operator()(Rank& rank) const { return body_(rank); }

 private:
  std::function<Task<>(Rank&)> body_;
};

}  // namespace rondo
