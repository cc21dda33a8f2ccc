#pragma once
#include <rondo/runtime/actor/dispatch.hpp>
#include <rondo/runtime/actor_options.hpp>
#include <rondo/runtime/concurrency.hpp>
#include <rondo/runtime/reply.hpp>

#include <optional>
#include <string>

// An actor is a plain struct with a `handle` for each type of message, in one of these forms:
//
//     T handle(Message);                 Task<T> handle(Message);
//     void handle(Message, Reply<T>);    Task<> handle(Message, Reply<T>);
//
// It handles one message at a time, and may have hooks `on_start()` and `on_stop()`, plain or
// coroutines. Messages from one rank arrive in the order in which they were sent. `self`,
// `spawn_child`, `background` and `watch` throw `Code::invalid_argument` in its constructor.
//
// The forms with `Reply` are not found if any `handle` of the actor is a template. Hooks must be
// public and take no arguments. `on_stop` runs only if `on_start` succeeded, and after the children
// have stopped. An actor that tells itself with a full mailbox gets `Code::deadlock`.

namespace rondo {

/// A message that `try_tell` gave back.
template <class M>
struct Refused {
  Refusal why;
  M message;
};

/// The address of an actor of type A on any rank of this job. It is a plain value that can be
/// copied and sent, and does not keep the actor alive.
///
/// `tell` and `ask` take a message, as in `ask(Add{2})`, or build one, as in `ask<Greet>(name)`.
/// They throw `Code::stopped` if the actor has stopped, and the rank's error if its rank is gone.
template <class A>
class ActorRef {
 public:
  /// Refers to no actor.
  ActorRef() = default;
  explicit ActorRef(detail::Address address) noexcept : address_(address) {}

  explicit operator bool() const noexcept { return address_.rank >= 0; }
  /// The rank on which the actor lives.
  int rank() const noexcept { return address_.rank; }
  auto operator<=>(const ActorRef&) const = default;

  /// Sends a message, and waits only for room in the mailbox. A `tell` to another rank that is
  /// cancelled may still arrive. If one arrives too late, and this rank never learns that the actor
  /// has stopped, the rank fails as it ends.
  template <class M = void, class... Args>
  Task<> tell(Args&&... args) const {
    using Message = typename detail::MessageIn<M, Args...>::type;
    return Task<>(
        detail::make_message<A, Message>(address_, std::forward<Args>(args)...).release());
  }

  /// Sends a message and gives the handler's answer, or throws its failure. An actor that asks
  /// itself from a handler gets `Code::deadlock`.
  template <class M = void, class... Args>
    requires(!std::is_void_v<M> || sizeof...(Args) == 1)
  auto ask(Args&&... args) const {
    using Message = typename detail::MessageIn<M, Args...>::type;
    return detail::ask_for<detail::Answer<A, Message>>(
        detail::make_message<A, Message>(address_, std::forward<Args>(args)...));
  }

  /// The same, but throws `Code::timeout` once `limit` has passed. The message may still be
  /// handled. For the in-place form, write `timeout(limit, ref.ask<Greet>(name))`.
  template <int&... NoExplicitArguments, class Message>
  auto ask(Message&& message, Duration limit) const {
    return timeout(limit, ask(std::forward<Message>(message)));
  }

  /// Sends a message if that takes no waiting, and otherwise gives it back.
  template <class M = void, class... Args>
  [[nodiscard]] auto try_tell(Args&&... args) const {
    using Message = typename detail::MessageIn<M, Args...>::type;
    detail::EnvelopePtr envelope =
        detail::make_message<A, Message>(address_, std::forward<Args>(args)...);
    std::optional<Refused<Message>> refused;
    if (const std::optional<Refusal> why = detail::try_tell(envelope)) {
      refused.emplace(Refused<Message>{*why, std::move(detail::unbox<Message>(*envelope))});
    }
    return refused;
  }

  /// Has the actor refuse new messages, handle the queued ones and stop, and waits for that. From
  /// the actor's own handler it does not wait. It does nothing to an actor that has stopped.
  Task<> stop() const { return end(address_, detail::Ending::drain); }
  /// The same, but cancels the running handler and drops the queued messages.
  Task<> kill() const { return end(address_, detail::Ending::kill); }
  /// Waits until the actor has stopped, and gives its failure, or its rank's, if there was one.
  /// A rank remembers the causes of its last 256 failed actors. For an older actor, the error says
  /// only that it may have failed.
  Task<Result<>> stopped() const { return detail::await_end(address_, detail::Ending::none); }

 private:
  friend detail::Codec<ActorRef>;
  static Task<> end(detail::Address address, detail::Ending ending) {
    static_cast<void>(co_await detail::await_end(address, ending));
  }
  detail::Address address_;
};

template <class A>
struct detail::Codec<ActorRef<A>> {
  using Parts = Types<Address>;
  static constexpr char kKind = '@';
  static constexpr bool flat() { return true; }
  static Address address(ActorRef<A> actor) noexcept { return actor.address_; }
};

/// `self(this)` is an actor's reference to itself. It works in handlers, hooks and their tasks.
template <class A>
ActorRef<A> self(const A* actor) {
  return ActorRef<A>(detail::address_of(actor));
}

/// As `Rank::spawn`, for an actor that belongs to the calling one: it is stopped when that stops or
/// restarts, and escalates to it. Throws `Code::invalid_argument` outside an actor.
template <class A, class... Args>
ActorRef<A> spawn_child(const ActorOptions& options, Args&&... args) {
  return ActorRef<A>(
      detail::spawn_under<A>(detail::Parent::this_actor, options, std::forward<Args>(args)...));
}
template <class A, class... Args>
  requires detail::kLacksOptions<Args...>
ActorRef<A> spawn_child(Args&&... args) {
  return spawn_child<A>(ActorOptions(), std::forward<Args>(args)...);
}

/// Starts a task that belongs to the calling actor, or else to the rank. It runs beside the owner's
/// handlers and is cancelled when the owner ends; if it throws, the owner has failed.
inline void background(Task<> task, std::string name = {}) {
  detail::run_in_background(std::move(task), std::move(name));
}
/// The same for a function that gives a task. The function is kept until that ends.
template <detail::Callable Body>
void background(Body&& body, std::string name = {}) {
  detail::run_in_background(detail::call(detail::take(std::forward<Body>(body))), std::move(name));
}

/// The message that `watch` brings.
template <class A>
struct Stopped {
  ActorRef<A> actor;
  std::optional<Error> error;  ///< Empty if it stopped in good order.
};

namespace detail {
template <class Watcher, class A>
Task<> report_stop(ActorRef<Watcher> watcher, ActorRef<A> actor) {
  const Address address = Codec<ActorRef<A>>::address(actor);
  const Result<> end = co_await await_end(address, Ending::none, Wait::Kind::quiet);
  std::optional<Error> failure;
  if (!end) failure = end.error();
  // It fails only if the watcher is stopping too.
  static_cast<void>(co_await attempt(watcher.template tell<Stopped<A>>(actor, failure)));
}
}  // namespace detail

/// `watch(this, actor)` has the calling actor sent one `Stopped<A>` when `actor`, on any rank, has
/// stopped or is lost. If that has happened already, the message comes at once.
template <class Watcher, class A>
void watch(const Watcher* watcher, ActorRef<A> actor) {
  background(detail::report_stop(self(watcher), actor), "watch");
}

}  // namespace rondo
