#pragma once
#include <rondo/runtime/actor.hpp>

#include <string>
#include <tuple>

namespace rondo::detail {

/// `ActorOptions` in a form that can travel.
struct SpawnOptions {
  ActorOptions viewed() const {
    return {name, mailbox, on_failure, max_restarts, restart_window, backoff, max_backoff};
  }

  std::string name;
  std::uint32_t mailbox;
  OnFailure on_failure;
  int max_restarts;
  Duration restart_window;
  Duration backoff;
  Duration max_backoff;
};

template <class A, class... Args>
struct Spawn {
  SpawnOptions options;
  std::tuple<Args...> args;
};

/// The actor, one on each rank, that spawns for other ranks.
struct Spawner {
  static Address on(int rank);

  template <class A, class... Args>
  ActorRef<A> handle(Spawn<A, Args...> request) {
    const ActorOptions options = request.options.viewed();
    const auto spawn = [&](Args&... args) {
      return spawn_kept<A>(Parent::rank, options, std::move(args)...);
    };
    return ActorRef<A>(std::apply(spawn, request.args));
  }
};

/// A string literal travels as a string.
template <class Arg>
using Sent = std::conditional_t<std::is_same_v<Passed<Arg>, const char*>, std::string, Passed<Arg>>;

template <class A, class... Args>
Task<ActorRef<A>> spawn_on(int rank, const ActorOptions& o, Args&&... args) {
  Spawn<A, Sent<Args>...> spawn{{std::string(o.name), o.mailbox, o.on_failure, o.max_restarts,
                                 o.restart_window, o.backoff, o.max_backoff},
                                std::tuple<Sent<Args>...>(pass(std::forward<Args>(args))...)};
  return ActorRef<Spawner>(Spawner::on(rank)).ask(moved(spawn));
}

}  // namespace rondo::detail
