#include "python_actor.hpp"

#include <rondo/runtime/actor/actors.hpp>
#include <rondo/runtime/actor/drain.hpp>
#include <rondo/runtime/rank.hpp>
#include <rondo/runtime/task/log.hpp>
#include <rondo/runtime/task/permits.hpp>

#include <fmt/core.h>

namespace rondo::python {

/// Spawns one actor for another rank, and stops.
struct Midwife {
  Task<Birth> handle(Recipe recipe) {
    co_await self(this).stop();
    co_return co_await Nursery::of_this_rank().spawn_here(std::move(recipe), nullptr);
  }
};

AsActor::AsActor(const Errand& errand) {
  detail::Actor* actor = detail::Actors::current().find(errand.actor.id);
  if (actor == nullptr || errand.is_cancelled)
    throw Error(Code::stopped, "the calling actor has stopped");
  outer_ = detail::Loop::current().swap_fiber(actor);
}

Nursery::~Nursery() {
  if (crew) crew->disarm();
}

void Nursery::open(std::shared_ptr<Crew> threads, std::shared_ptr<std::atomic<int>> count) {
  crew = std::move(threads);
  count_ = std::move(count);
  opened_.wake_all();
}

Task<Birth> Nursery::spawn(int rank, Recipe recipe, ErrandPtr parent) {
  if (rank == this_rank().id()) co_return co_await spawn_here(std::move(recipe), std::move(parent));
  check_trusted(rank);
  const ActorRef<Midwife> midwife = co_await this_rank().spawn_on<Midwife>(rank);
  co_return co_await midwife.ask(moved(recipe));
}

Task<Birth> Nursery::spawn_here(Recipe recipe, ErrandPtr parent) {
  detail::Engine& engine = detail::Loop::current().engine();
  while (!crew) co_await opened_.wait("rondo.init to return");
  if (is_closed_) {
    throw Error(Code::rank_finished,
                fmt::format("rank {} has finished; to go on serving, it can linger()", engine.id),
                {engine.id});
  }
  engine.host.on_sigterm([this](detail::Termination& /*request*/) {
    if (!is_closed_) background(end_on_sigterm(), "ending on SIGTERM");
  });

  const std::uint64_t number = ++instances_;
  ++*count_;
  const std::shared_ptr<PythonActor::Life> life(
      new PythonActor::Life{std::move(recipe), {}, number, [this] { return ++instances_; }},
      [this, number](PythonActor::Life* ended) {
        if (ended->made != 0)
          crew->give(ErrandPtr(new Errand{.kind = Errand::Kind::drop, .instance = number}));
        delete ended;
        roots_.erase(number);
        --*count_;
      });
  const ErrandPtr making(new Errand{.kind = Errand::Kind::construct,
                                    .instance = number,
                                    .method = "__init__",
                                    .parcel = life->recipe.parcel});
  co_await crew->perform(making);
  if (const std::optional<Error>& cause = making->outcome.failure) {
    making->outcome.failure = Error(cause->code(),
                                    fmt::format("spawning {} on rank {} failed: {}",
                                                life->recipe.kind, engine.id, cause->what()),
                                    {engine.id});
    co_return Birth{{}, std::move(making->outcome)};
  }

  const ActorOptions options = life->recipe.options.viewed();
  std::optional<AsActor> as_parent;
  if (parent) as_parent.emplace(*parent);
  life->address = detail::spawn_under<PythonActor>(
      parent ? detail::Parent::this_actor : detail::Parent::rank, options, life);
  engine.actors->find(life->address.id)->call_it(life->recipe.kind);
  if (!parent) roots_[number] = life->address;
  if (options.on_failure != OnFailure::restart) life->recipe.parcel = {};
  co_return Birth{life->address, {}};
}

Task<> Nursery::close() {
  if (*count_ > 0) co_await detail::Drain::settle(detail::Loop::current());
  while (*count_ > 0) {
    if (roots_.empty()) {
      co_await detail::pause_for(std::chrono::milliseconds(1), "an actor's constructor");
    } else {
      static_cast<void>(
          co_await detail::await_end(roots_.rbegin()->second, detail::Ending::finish));
    }
  }
  is_closed_ = true;
}

Task<> Nursery::end_on_sigterm() {
  co_await close();
  detail::Loop::current().engine().fail(detail::ended_by_sigterm());
}

namespace {

Task<> outlast_failure() {
  using namespace std::chrono_literals;
  while (!detail::Loop::current().engine().failure()) co_await detail::pause_for(100ms, "");
  co_await detail::pause_for(10s, "");
}

}  // namespace
}  // namespace rondo::python

using rondo::python::Errand;
using rondo::python::ErrandPtr;

PythonActor::PythonActor(std::shared_ptr<Life> life)
    : life_(std::move(life)), instance_(std::exchange(life_->made, 0)) {}

PythonActor::~PythonActor() { crew_->give(errand(Errand::Kind::drop, "")); }

ErrandPtr PythonActor::errand(Errand::Kind kind, std::string method) {
  last_ = std::make_shared<Errand>();
  last_->kind = kind;
  last_->instance = instance_;
  last_->actor = life_->address;
  last_->method = std::move(method);
  return last_;
}

rondo::Task<> PythonActor::perform(ErrandPtr errand) {
  co_await crew_->perform(errand);
  if (errand->outcome.failure) throw rondo::Error(*errand->outcome.failure);
}

rondo::Task<> PythonActor::on_start() {
  if (instance_ == 0) {
    instance_ = life_->next_instance();
    const ErrandPtr making = errand(Errand::Kind::construct, "__init__");
    making->parcel = life_->recipe.parcel;
    co_await perform(making);
  }
  const ErrandPtr starting = errand(Errand::Kind::start, "on_start");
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
  const ErrandPtr work = errand(Errand::Kind::call, call.method);
  work->parcel = std::move(const_cast<PythonCall&>(call).parcel);  // The method stays, for reports.
  work->asker = slot ? slot.rank : -1;
  co_await crew_->perform(work);

  python::Outcome outcome = std::move(work->outcome);
  const std::optional<Error> failure = outcome.failure;
  const detail::Actor& actor = *detail::Loop::current().fiber()->actor;
  if (failure)
    outcome.failure =
        actor.blame("while handling " + call.method, std::make_exception_ptr(*failure));
  // The next message might change an array that is still being sent.
  std::shared_ptr<detail::Permits> departure;
  if (!outcome.parcel.blocks.empty() && slot.rank != life_->address.rank) {
    departure = std::make_shared<detail::Permits>(0);
    outcome.parcel.seal.held = {nullptr, [departure](void* /*nothing*/) { departure->close(); }};
  }
  reply.send(moved(outcome));
  if (departure) co_await departure->take("its answer to leave");
  const OnFailure policy = life_->recipe.options.on_failure;
  if (!failure || (slot && policy == OnFailure::report)) co_return;
  if (policy == OnFailure::report || policy == OnFailure::escalate) {
    // Python's main thread hears of it only with its next call.
    detail::log(LogLevel::error, [&] {
      return fmt::format("{} has failed in {}: {}", actor.name(), call.method, failure->what());
    });
  }
  throw Error(*failure);
}

rondo::Task<> PythonActor::handle(rondo::python::News news) {
  const ErrandPtr work = errand(Errand::Kind::news, "stopped");
  work->parcel.pickle = std::move(news.kind);
  work->news.emplace(news.actor, std::move(news.error));
  co_await perform(work);
}

rondo::Task<> PythonActor::on_stop() {
  using namespace rondo;
  if (!last_->is_done) {
    co_return detail::log(LogLevel::warning, [&] {
      return fmt::format(
          "{} was killed in its method {}, which is left running, so its on_stop is not called",
          life_->recipe.kind, last_->method);
    });
  }
  const ErrandPtr stopping = errand(Errand::Kind::stop, "on_stop");
  static_cast<void>(co_await when_any(perform(stopping), python::outlast_failure()));
}
