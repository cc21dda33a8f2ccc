#include "python_actor.hpp"

#include <rondo/runtime/actor/actors.hpp>
#include <rondo/runtime/actor/drain.hpp>
#include <rondo/runtime/rank.hpp>
#include <rondo/runtime/task/log.hpp>
#include <rondo/runtime/task/semaphore.hpp>

#include <fmt/core.h>

namespace rondo::python {

/// Spawns one actor for another rank, and stops.
struct RemoteSpawner {
  Task<SpawnResult> handle(SpawnRequest request) {
    co_await self(this).stop();
    Result<SpawnResult> result =
        co_await attempt(ActorFactory::of_this_rank().spawn_here(std::move(request), nullptr));
    // A failure that was thrown from here would be reported under this type's name.
    if (!result) co_return SpawnResult{{}, {}, result.error()};
    co_return std::move(result.value());
  }
};

AsActor::AsActor(const Invocation& invocation) {
  detail::Actor* actor = detail::Actors::current().find(invocation.actor.id);
  if (actor == nullptr || invocation.is_cancelled)
    throw Error(Code::stopped, "the calling actor has stopped");
  outer_ = detail::Loop::current().swap_fiber(actor);
}

ActorFactory::~ActorFactory() {
  if (pool) pool->disarm();
}

void ActorFactory::open(std::shared_ptr<ThreadPool> threads,
                        std::shared_ptr<FactoryStatus> status) {
  pool = std::move(threads);
  status_ = std::move(status);
  opened_.wake_all();
}

Task<SpawnResult> ActorFactory::spawn(int rank, SpawnRequest request, InvocationPtr parent) {
  if (rank == this_rank().id())
    co_return co_await spawn_here(std::move(request), std::move(parent));
  check_trusted(rank);
  const ActorRef<RemoteSpawner> spawner = co_await this_rank().spawn_on<RemoteSpawner>(rank);
  SpawnResult result = co_await spawner.ask(moved(request));
  if (result.refusal) throw Error(*result.refusal);
  co_return result;
}

Task<SpawnResult> ActorFactory::spawn_here(SpawnRequest request, InvocationPtr parent) {
  detail::Engine& engine = detail::Loop::current().engine();
  while (!pool) co_await opened_.wait("rondo.init to return");
  if (is_closed_) {
    throw Error(Code::rank_finished,
                fmt::format("rank {} has finished; to go on serving, it can linger()", engine.id),
                {engine.id});
  }
  engine.host.on_sigterm([this](detail::Termination& /*request*/) {
    if (!is_closed_) background(end_on_sigterm(), "ending on SIGTERM");
  });

  const std::uint64_t number = ++instances_;
  ++status_->actors;
  const std::shared_ptr<PythonActor::Life> life(
      new PythonActor::Life{std::move(request), {}, number, [this] { return ++instances_; }},
      [this, number](PythonActor::Life* ended) {
        if (ended->made != 0)
          pool->submit(
              InvocationPtr(new Invocation{.kind = Invocation::Kind::drop, .instance = number}));
        delete ended;
        roots_.erase(number);
        --status_->actors;
      });
  const InvocationPtr making(new Invocation{.kind = Invocation::Kind::construct,
                                            .instance = number,
                                            .method = "__init__",
                                            .pickle = life->request.pickle});
  co_await pool->perform(making);
  if (const std::optional<Error>& cause = making->outcome.failure) {
    making->outcome.failure = Error(cause->code(),
                                    fmt::format("spawning {} on rank {} failed: {}",
                                                life->request.kind, engine.id, cause->what()),
                                    {engine.id});
    co_return SpawnResult{{}, std::move(making->outcome)};
  }

  const ActorOptions options = life->request.options.viewed();
  std::optional<AsActor> as_parent;
  if (parent) as_parent.emplace(*parent);
  life->address = detail::spawn_under<PythonActor>(
      parent ? detail::Parent::this_actor : detail::Parent::rank, options, life);
  engine.actors->find(life->address.id)->call_it(life->request.kind);
  if (!parent) roots_[number] = life->address;
  if (options.on_failure != OnFailure::restart) life->request.pickle = {};
  co_return SpawnResult{life->address, {}};
}

Task<> ActorFactory::close() {
  is_closing_ = true;
  if (status_->actors > 0)
    co_await detail::Drain::settle(detail::Loop::current(), status_->is_terminating);
  while (status_->actors > 0) {
    if (roots_.empty()) {
      co_await detail::pause_for(std::chrono::milliseconds(1), "an actor's constructor");
    } else {
      static_cast<void>(
          co_await detail::await_end(roots_.rbegin()->second, detail::Ending::finish));
    }
  }
  is_closed_ = true;
}

bool ActorFactory::ends_with(const Invocation& caller, detail::Address other) const {
  if (other == caller.actor) return true;
  const detail::Actor* actor = detail::Actors::current().find(caller.actor.id);
  return actor != nullptr && !is_closing_ && other.rank == caller.actor.rank &&
         actor->ends_with(other.id);
}

Task<> ActorFactory::end_on_sigterm() {
  status_->is_terminating = true;
  co_await close();
  detail::Loop::current().engine().fail(detail::ended_by_sigterm());
}

namespace {

void throw_if_own_end(const Invocation& invocation, const Error& failure) {
  if (invocation.has_met_own_end && failure.operation() == kOwnEnd) throw detail::OwnEnd(failure);
}

/// Cancels `task` once the rank has failed for a while. A task that raced it would hide a deadlock.
Task<> cut_short_after_failure(Task<> task) {
  detail::Scope scope;
  bool has_failed = false;
  detail::TimerFor<std::function<void()>> timer([&] {
    if (has_failed) return scope.cancel();
    has_failed = static_cast<bool>(detail::Loop::current().engine().failure());
    timer.arm_in(has_failed ? detail::Drain::kLimit : std::chrono::milliseconds(100));
  });
  timer.arm_in({});
  scope.spawn(std::move(task));
  co_await scope.join();
}

}  // namespace
}  // namespace rondo::python

using rondo::python::Invocation;
using rondo::python::InvocationPtr;

PythonActor::PythonActor(std::shared_ptr<Life> life)
    : life_(std::move(life)), instance_(std::exchange(life_->made, 0)) {}

PythonActor::~PythonActor() { pool_->submit(invocation(Invocation::Kind::drop, "")); }

InvocationPtr PythonActor::invocation(Invocation::Kind kind, std::string method) {
  last_ = std::make_shared<Invocation>();
  last_->kind = kind;
  last_->instance = instance_;
  last_->actor = life_->address;
  last_->method = std::move(method);
  return last_;
}

rondo::Task<> PythonActor::perform(InvocationPtr invocation) {
  co_await pool_->perform(invocation);
  if (!invocation->outcome.failure) co_return;
  rondo::python::throw_if_own_end(*invocation, *invocation->outcome.failure);
  throw rondo::Error(*invocation->outcome.failure);
}

rondo::Task<> PythonActor::on_start() {
  if (instance_ == 0) {
    instance_ = life_->next_instance();
    const InvocationPtr making = invocation(Invocation::Kind::construct, "__init__");
    making->pickle = life_->request.pickle;
    co_await perform(making);
  }
  const InvocationPtr starting = invocation(Invocation::Kind::start, "on_start");
  co_await perform(starting);
}

rondo::Task<> PythonActor::handle(const PythonCall& call,
                                  rondo::Reply<rondo::python::Outcome> reply) {
  using namespace rondo;
  using Slot = detail::Codec<Reply<python::Outcome>>;
  if (call.withdrawal.size() > 0 && call.withdrawal.bytes[0] != std::byte()) {
    co_return reply.fail({Code::stopped, "the call was withdrawn"});
  }
  const detail::ReplyTo slot = Slot::take(reply);
  reply = Slot::make(slot);
  const InvocationPtr work = invocation(Invocation::Kind::call, call.method);
  work->pickle = std::move(const_cast<PythonCall&>(call).pickle);  // The method stays, for reports.
  work->asker = slot ? slot.rank : -1;
  co_await pool_->perform(work);

  python::Outcome outcome = std::move(work->outcome);
  const std::optional<Error> failure = outcome.failure;
  const detail::Actor& actor = *detail::Loop::current().fiber()->actor;
  if (failure)
    outcome.failure =
        actor.blame("while handling " + call.method, std::make_exception_ptr(*failure));
  // The next message might change an array that is still being sent.
  std::shared_ptr<detail::Semaphore> departure;
  if (!outcome.pickle.blocks.empty() && slot.rank != life_->address.rank) {
    departure = std::make_shared<detail::Semaphore>(0);
    outcome.pickle.check.held = {nullptr, [departure](void* /*nothing*/) { departure->close(); }};
  }
  reply.send(moved(outcome));
  if (departure) co_await departure->take("its answer to leave");
  const OnFailure policy = life_->request.options.on_failure;
  if (!failure || (slot && policy == OnFailure::report)) co_return;
  python::throw_if_own_end(*work, *failure);
  if (policy == OnFailure::report || policy == OnFailure::escalate) {
    // Python's main thread hears of it only with its next call.
    detail::log(LogLevel::error, [&] {
      return fmt::format("{} has failed in {}: {}", actor.name(), call.method, failure->what());
    });
  }
  throw Error(*failure);
}

rondo::Task<> PythonActor::handle(rondo::python::StopNotice news) {
  const InvocationPtr work = invocation(Invocation::Kind::news, "stopped");
  work->pickle.stream = std::move(news.kind);
  work->news.emplace(news.actor, std::move(news.error));
  co_await perform(work);
}

rondo::Task<> PythonActor::on_stop() {
  using namespace rondo;
  if (!last_->is_done) {
    co_return detail::log(LogLevel::warning, [&] {
      return fmt::format(
          "{} was killed in its method {}, which is left running, so its on_stop is not called",
          life_->request.kind, last_->method);
    });
  }
  const InvocationPtr stopping = invocation(Invocation::Kind::stop, "on_stop");
  co_await python::cut_short_after_failure(perform(stopping));
}
