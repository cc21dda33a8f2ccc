#pragma once
#include <rondo/runtime/moved.hpp>
#include <rondo/runtime/task.hpp>

#include <concepts>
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
      // A std::function and a shared_ptr<Body> would compile a hundred functions for each lambda.
      void (*const destroy)(void*) = [](void* kept) { delete static_cast<Body*>(kept); };
      body_.reset(static_cast<void*>(new Body(std::move(body))), destroy);
      call_ = [](void* kept, Rank& rank) { return (*static_cast<Body*>(kept))(rank); };
    }
  }
  template <class Body>
  App(detail::Moved<Body> body) : App(std::move(*body.value)) {}

  Task<> operator()(Rank& rank) const { return call_(body_.get(), rank); }

 private:
  std::shared_ptr<void> body_;
  Task<> (*call_)(void* body, Rank& rank) = nullptr;
};

}  // namespace rondo
