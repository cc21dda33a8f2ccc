#pragma once
#include <rondo/runtime/actor/calls.hpp>
#include <rondo/runtime/reply.hpp>

#include <tuple>
#include <type_traits>

// Finds an actor's handlers and hooks, and erases their types.

namespace rondo::detail {

template <class M, class A, class Ignored, class R>
std::type_identity<R> slot_type(Ignored (A::*)(M, Reply<R>));
template <class M, class A, class Ignored, class R>
std::type_identity<R> slot_type(Ignored (A::*)(M&&, Reply<R>));
template <class M, class A, class Ignored, class R>
std::type_identity<R> slot_type(Ignored (A::*)(const M&, Reply<R>));
template <class M, class A, class Ignored, class R>
std::type_identity<R> slot_type(Ignored (A::*)(M, Reply<R>) const);
template <class M, class A, class Ignored, class R>
std::type_identity<R> slot_type(Ignored (A::*)(const M&, Reply<R>) const);
template <class M, class Ignored, class R>
std::type_identity<R> slot_type(Ignored (*)(M, Reply<R>));
template <class M, class Ignored, class R>
std::type_identity<R> slot_type(Ignored (*)(M&&, Reply<R>));
template <class M, class Ignored, class R>
std::type_identity<R> slot_type(Ignored (*)(const M&, Reply<R>));

template <class A, class M>
concept ReturnsAnswer = requires(A& actor, M&& message) { actor.handle(std::move(message)); };
template <class A, class M>
concept TakesSlot = requires { slot_type<M>(&A::handle); };
template <class A, class M>
concept Handles = ReturnsAnswer<A, M> || TakesSlot<A, M>;

template <class A, class M>
constexpr auto answer_type() {
  if constexpr (ReturnsAnswer<A, M>) {
    return std::type_identity<Awaited<decltype(std::declval<A&>().handle(std::declval<M>()))>>();
  } else if constexpr (TakesSlot<A, M>) {
    return decltype(slot_type<M>(&A::handle))();
  } else {
    return std::type_identity<void>();
  }
}
/// What asking an A an M gives.
template <class A, class M>
using Answer = typename decltype(answer_type<A, M>())::type;

template <class T, class... Args>
void answer_if_asked(Envelope& envelope, Args&&... value) {
  if (envelope.reply_to) envelope.answer = box<Value<T>>(std::forward<Args>(value)...);
}

template <class T>
Task<> answer_when_done(Task<T> handler, Envelope& envelope) {
  if constexpr (std::is_void_v<T>) {
    co_await handler;
    answer_if_asked<T>(envelope);
  } else {
    T value = co_await handler;
    answer_if_asked<T>(envelope, std::move(value));
  }
}

/// Calls a function that gives nothing, and may be a coroutine.
template <class Call>
Task<> rest_of(Call call) {
  if constexpr (is_task<decltype(call())>) {
    return call();
  } else {
    call();
    return {};
  }
}

template <class A, class M>
Task<> deliver(void* state, Envelope& envelope) {
  using R = Answer<A, M>;
  A& actor = *static_cast<A*>(state);
  M& message = unbox<M>(envelope);
  if constexpr (!ReturnsAnswer<A, M>) {
    envelope.handed_out = true;
    return rest_of(
        [&] { return actor.handle(std::move(message), Codec<Reply<R>>::make(envelope.reply_to)); });
  } else if constexpr (is_task<decltype(actor.handle(std::move(message)))>) {
    return answer_when_done(actor.handle(std::move(message)), envelope);
  } else if constexpr (std::is_void_v<R>) {
    actor.handle(std::move(message));
    answer_if_asked<R>(envelope);
    return {};
  } else {
    answer_if_asked<R>(envelope, actor.handle(std::move(message)));
    return {};
  }
}

struct Hooks {
  int on_start;
  int on_stop;
};
/// A hook's name is ambiguous here just if A has any member of that name.
template <class A>
struct BesideHooks : A, Hooks {};

template <class A>
constexpr void check_hooks() {
  if constexpr (!std::is_final_v<A>) {
    constexpr bool kStartWorks =
        requires { &BesideHooks<A>::on_start; } || requires(A& actor) { actor.on_start(); };
    constexpr bool kStopWorks =
        requires { &BesideHooks<A>::on_stop; } || requires(A& actor) { actor.on_stop(); };
    static_assert(kStartWorks && kStopWorks,
                  "rondo: on_start and on_stop must be public and take no arguments; for the rank, "
                  "call rondo::this_rank()");
  }
}

template <class A>
constexpr ActorType describe_actor() {
  check_hooks<A>();
  ActorType type{&typeid(A), [](void* state) { delete static_cast<A*>(state); }, nullptr, nullptr};
  if constexpr (requires(A& actor) { actor.on_start(); }) {
    type.on_start = [](void* self) {
      return rest_of([=] { return static_cast<A*>(self)->on_start(); });
    };
  }
  if constexpr (requires(A& actor) { actor.on_stop(); }) {
    type.on_stop = [](void* self) {
      return rest_of([=] { return static_cast<A*>(self)->on_stop(); });
    };
  }
  return type;
}
template <class A>
inline constexpr ActorType actor_type = describe_actor<A>();

template <class A, class M>
constexpr MessageType::Handler handler_kind() {
  using enum MessageType::Handler;
  if constexpr (ReturnsAnswer<A, M>) {
    return is_task<decltype(std::declval<A&>().handle(std::declval<M>()))> ? waits : returns;
  } else {
    using Slot = Reply<Answer<A, M>>;
    return is_task<decltype(std::declval<A&>().handle(std::declval<M>(), Slot()))> ? waits
                                                                                   : takes_slot;
  }
}

template <class A, class M>
inline const MessageType message_type{actor_type<A>, value_type<M>, value_type<Value<Answer<A, M>>>,
                                      &deliver<A, M>, handler_kind<A, M>()};

/// The type that was named, or else that of the first argument.
template <class Named, class First = void, class...>
struct MessageIn {
  using type = std::conditional_t<std::is_void_v<Named>, Passed<First>, Named>;
};

template <class A, class M, class... Args>
EnvelopePtr make_message(Address to, Args&&... args) {
  refuse_owning_temporaries<Args...>();
  constexpr bool kHandled = Handles<A, M>;  // Named, or clang explains the concept at length.
  static_assert(
      kHandled,
      "rondo: this actor has no handle() that takes this message. It must be public, and "
      "take the message by value or const reference, and any Reply by value. An actor that "
      "calls watch must handle rondo::Stopped<A>");
  if constexpr (kHandled) {
    EnvelopePtr envelope = box<M>(pass(std::forward<Args>(args))...);
    envelope->type = &message_type<A, M>;
    envelope->to = to;
    envelope->bytes = heap_bytes(unbox<M>(*envelope));
    return envelope;
  } else {
    return nullptr;
  }
}

template <class R>
Task<R> ask_for(EnvelopePtr message) {
  EnvelopePtr envelope = ask_at_once(*message);
  if (!envelope) envelope = co_await ask(std::move(message));
  if constexpr (!std::is_void_v<R>) co_return std::move(unbox<R>(*envelope));
}

/// What a restart keeps of an argument. `is_copy_constructible` says yes to a vector of things that
/// cannot be copied, and then fails to compile, so the elements are asked as well.
template <class T>
constexpr bool can_keep() {
  if constexpr (Container<T>) {
    return std::is_copy_constructible_v<typename T::value_type>;
  } else {
    return std::is_copy_constructible_v<T>;
  }
}

template <class A, class... Args>
void* make_state(Args&&... args) {
  const Constructing constructing;
  return new A(construct<A>(std::forward<Args>(args)...));
}

template <class A, class... Args>
Address spawn_kept(Parent parent, const ActorOptions& options, Args&&... args) {
  if constexpr ((can_keep<std::decay_t<Args>>() && ...) &&
                (requires(const std::decay_t<Args>&... kept) { A(kept...); } ||
                 requires(const std::decay_t<Args>&... kept) { A{kept...}; })) {
    if (options.on_failure == OnFailure::restart) {
      std::function<void*()> remake = [... kept = std::forward<Args>(args)] {
        return make_state<A>(kept...);
      };
      void* state = remake();
      return spawn(actor_type<A>, state, std::move(remake), options, parent);
    }
  }
  void* state = make_state<A>(std::forward<Args>(args)...);
  return spawn(actor_type<A>, state, {}, options, parent);
}

template <class A, class... Args>
Address spawn_under(Parent parent, const ActorOptions& options, Args&&... args) {
  refuse_owning_temporaries<Args...>();
  return spawn_kept<A>(parent, options, pass(std::forward<Args>(args))...);
}

template <class First = void, class...>
inline constexpr bool kLacksOptions = !std::is_same_v<std::decay_t<First>, ActorOptions>;

}  // namespace rondo::detail
