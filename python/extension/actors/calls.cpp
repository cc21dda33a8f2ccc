#include "calls.hpp"

#include <rondo/runtime/concurrency.hpp>
#include <rondo/runtime/rank.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace rondo::python {
namespace {

using detail::Address;
using detail::Ending;
using Ref = ActorRef<PythonActor>;

/// While it lives, a handler's thread waits for the calling task. So that is cancelled with the
/// handler, and a cycle of such waits is found.
class Blocking {
 public:
  Blocking(InvocationPtr caller, const Target& needed) : caller_(std::move(caller)) {
    if (!caller_ || caller_->is_done) {
      caller_ = nullptr;
      return;
    }
    if (caller_->is_cancelled) throw Error(Code::cancelled, "the calling actor has been killed");
    if (needed.address.id != 0 && needed.address == caller_->actor) {
      throw Error(
          Code::deadlock,
          fmt::format("{} waits for itself, and cannot go on until its method {} has returned",
                      needed.kind, caller_->method));
    }
    caller_->blocking_call = detail::Loop::current().fiber();
    const bool is_certain = needed.address.rank == caller_->actor.rank && needed.limit == forever;
    caller_->blocker = is_certain ? needed.address.id : 0;
  }
  Blocking(const Blocking&) = delete;
  ~Blocking() {
    if (!caller_) return;
    caller_->blocking_call = nullptr;
    caller_->blocker = 0;
  }

 private:
  InvocationPtr caller_;
};

/// While it lives, the calling work does not wake the rank's own thread whenever a caller stops
/// driving. That is for waits which may last as long as the job.
struct PassiveWait {
  PassiveWait() { --detail::Loop::current().engine().submissions; }
  PassiveWait(const PassiveWait&) = delete;
  ~PassiveWait() { ++detail::Loop::current().engine().submissions; }
};

/// The runtime names an actor on another rank, and a message to it, by their C++ types.
class PythonNames final : public detail::Aliases {
 public:
  PythonNames(std::string_view kind, std::string_view method)
      : names_{{{"PythonActor", kind}, {"PythonCall", method}}} {}

  std::string apply(std::string_view text) const override {
    std::string renamed;
    while (!text.empty()) {
      const auto name = std::ranges::find_if(
          names_, [&](const auto& pair) { return text.starts_with(pair.first); });
      renamed += name != names_.end() ? name->second : text.substr(0, 1);
      text.remove_prefix(name != names_.end() ? name->first.size() : 1);
    }
    return renamed;
  }

 private:
  std::array<std::pair<std::string_view, std::string_view>, 2> names_;
};

/// Runs `task`, whose waits are reported under `names`.
template <class T>
Task<T> reported_as(const PythonNames& names, Task<T> task) {
  struct InUse {
    ~InUse() { fiber.aliases = nullptr; }
    detail::Fiber& fiber;
  };
  const InUse in_use{*detail::Loop::current().fiber()};
  in_use.fiber.aliases = &names;
  co_return co_await task;
}

/// Runs `task` within the target's timeout, if its rank may be sent pickles.
template <class T>
Task<T> on_target(const Target& to, const std::string& method, Task<T> task) {
  const PythonNames names(to.kind, method);
  try {
    check_trusted(to.address.rank);
    if (to.limit == forever) co_return co_await reported_as(names, std::move(task));
    co_return co_await timeout(to.limit, reported_as(names, std::move(task)));
  } catch (const Error& error) {
    const detail::Discarding unawaited;
    task = {};
    throw Error(error.code(), names.apply(error.what()), error.ranks(), error.operation());
  }
}

/// A call that has succeeded has left whole by then.
struct Withdrawal {
  ~Withdrawal() {
    if (block.size() > 0) block.bytes[0] = std::byte{1};
  }
  Block block;
};

Task<> notify(Ref watcher, Target watched) {
  const Result<> end =
      co_await detail::await_end(watched.address, Ending::none, detail::Wait::Kind::quiet);
  StopNotice news{watched.address, watched.kind, {}};
  if (!end) news.error = end.error();
  static_cast<void>(co_await attempt(watcher.tell(moved(news))));  // The watcher may be stopping.
}

Task<> drain(Address actor) {
  static_cast<void>(co_await attempt(detail::await_end(actor, Ending::drain)));
}

}  // namespace

Task<> send(Target to, PythonCall call, InvocationPtr caller, Answer answer) {
  const Ref actor(to.address);
  // An actor may tell itself while there is room.
  bool may_wait = true;
  if (!answer && caller && caller->actor == to.address) {
    const auto refused = actor.try_tell(std::as_const(call));
    if (!refused) co_return;
    may_wait = refused->why == Refusal::mailbox_full;
  }
  const Blocking blocking(may_wait ? caller : nullptr, to);
  const std::string method = call.method;
  const Withdrawal at_the_end{call.withdrawal};
  try {
    if (!answer) co_return co_await on_target(to, method, actor.tell(moved(call)));
    answer->emplace(co_await on_target(to, method, actor.ask(moved(call))));
  } catch (const Error& error) {
    if (!caller || error.code() != Code::stopped) throw;
    if (!ActorFactory::of_this_rank().ends_with(*caller, to.address)) throw;
    caller->has_met_own_end = true;
    throw Error(error.code(), error.what(), error.ranks(), kOwnEnd);
  }
  if (const std::optional<Error>& failure = answer->value().failure) throw Error(*failure);
}

Task<int> try_tell(Address to, PythonCall call) {
  check_trusted(to.rank);
  const auto refused = Ref(to).try_tell(moved(call));
  co_return refused ? static_cast<int>(refused->why) : -1;
}

Task<> spawn(int rank, SpawnRequest request, InvocationPtr caller, bool is_child, Answer answer,
             std::shared_ptr<Address> made) {
  const Target no_actor_yet{.kind = request.kind};
  const Blocking blocking(caller, no_actor_yet);
  const std::string method = "__init__";
  const Target there{{rank}, request.kind};
  if (!is_child) caller = nullptr;
  SpawnResult result = co_await on_target(
      there, method, ActorFactory::of_this_rank().spawn(rank, std::move(request), caller));
  *made = result.actor;
  if (result.outcome.failure) throw Error(*answer->emplace(std::move(result.outcome)).failure);
}

Task<Address> lookup(Target where, InvocationPtr caller) {
  const Blocking blocking(std::move(caller), {});
  co_return co_await on_target(where, where.kind,
                               detail::lookup(where.address.rank, where.kind, typeid(PythonActor)));
}

Task<std::optional<Error>> await_stop(Target to, Ending ending, InvocationPtr caller) {
  if (caller && caller->actor == to.address && ending != Ending::none) {
    if (detail::Actor* itself = detail::Actors::current().find(to.address.id)) itself->end(ending);
    co_return std::nullopt;
  }
  const Target awaited{to.address, to.kind, ending == Ending::drain ? to.limit : Duration()};
  const Blocking blocking(std::move(caller), awaited);
  const PassiveWait passive;
  const auto kind = ending == Ending::none ? detail::Wait::Kind::quiet : detail::Wait::Kind::work;
  const Result<> end = co_await on_target(to, to.kind, detail::await_end(to.address, ending, kind));
  if (end) co_return std::nullopt;
  co_return end.error();
}

Task<> begin_to_stop(std::vector<Target> actors) {
  for (const Target& actor : actors) background(drain(actor.address), "stop");
  co_return;
}

Task<> watch(Target watched, InvocationPtr caller) {
  const AsActor as_watcher(*caller);
  co_return background(notify(Ref(caller->actor), std::move(watched)), "watch");
}

Task<> linger() {
  const PassiveWait passive;
  co_await detail::linger();
}

}  // namespace rondo::python
