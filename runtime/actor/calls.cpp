#include <rondo/runtime/actor/calls.hpp>
#include <rondo/runtime/actor/remote.hpp>
#include <rondo/runtime/task/engine.hpp>

#include <fmt/core.h>

namespace rondo::detail {
namespace {

void refuse_in_constructor(const char* call) {
  if (Actors::current().constructors_running == 0) return;
  throw Error(Code::invalid_argument,
              fmt::format("{} does not work in an actor's constructor, so use on_start", call));
}

Actor& this_actor(const char* call) {
  refuse_in_constructor(call);
  const Fiber* fiber = Loop::current().fiber();
  if (fiber == nullptr || fiber->actor == nullptr) {
    throw Error(Code::invalid_argument,
                fmt::format("{} works only in an actor's handlers, hooks and tasks", call));
  }
  return *fiber->actor;
}

/// True if the message went into a mailbox of this rank.
[[gnu::always_inline]] inline bool put_at_once(Engine& engine, EnvelopePtr& message) {
  if (message->to.rank != engine.id) return false;
  Actor* actor = engine.actors->recipient(message->to, *message->type);
  if (actor == nullptr || actor->mailbox().full()) return false;
  actor->receive(std::move(message));
  return true;
}

Task<> put_local(Actors& actors, Address to, EnvelopePtr message) {
  const MessageType& type = *message->type;
  if (Actor* actor = actors.recipient(to, type)) {
    if (actors.is_handling(actor)) {
      // It cannot wait for itself, so only the number of messages counts.
      if (actor->mailbox().has_place()) co_return actor->receive(std::move(message));
      throw Error(Code::deadlock, fmt::format("{} tells itself {}, but its mailbox is full",
                                              actor->name(), name_of(*type.message.info)));
    }
    co_await Mailbox::Room(actor->mailbox(), message, *actor);
  }
  if (!message) co_return;
  const Error refusal = actors.stopped_error(to, type.actor);
  const Actor* sender = Loop::current().fiber()->actor;
  if (sender != nullptr && sender->ends_with(to.id)) throw OwnEnd(refusal);
  throw Error(refusal);
}

/// For a message that `put_at_once` did not take.
[[gnu::noinline]] Task<> put(Actors& actors, EnvelopePtr message) {
  const Address to = message->to;
  actors.check(to);
  return to.rank == actors.engine().id ? put_local(actors, to, std::move(message))
                                       : RemoteActors::of(actors).send(to, std::move(message));
}

class AnswerWait final : public Wait {
 public:
  AnswerWait(const Actors& actors, PendingAsk& ask, Address to, const AskPurpose* purpose)
      : Wait(&ask.asker.list(), OnCancel::fail, purpose != nullptr ? purpose->kind : Kind::work),
        actors_(actors),
        ask_(ask),
        to_(to),
        purpose_(purpose) {}

  std::string describe() const override {
    if (purpose_ != nullptr) return purpose_->subject;
    const Actor* local = to_.rank == actors_.engine().id ? actors_.find(to_.id) : nullptr;
    return fmt::format("{} on rank {} to answer {}",
                       local != nullptr ? local->name() : name_of(*ask_.type.actor.info), to_.rank,
                       name_of(*ask_.type.message.info));
  }
  std::vector<const Fiber*> blockers() const override {
    const int rank = actors_.engine().id;
    if (to_.rank != rank || ask_.answerer != rank) return {};
    const Actor* actor = actors_.find(purpose_ != nullptr ? purpose_->blocker : to_.id);
    if (actor == nullptr) return {};
    const bool is_its_alone = purpose_ != nullptr || ask_.moves == 0 ||
                              (ask_.moves == 1 && actor->has_in_hand({rank, 0, ask_.id}));
    if (!is_its_alone) return {};
    return {actor};
  }

 private:
  const Actors& actors_;
  const PendingAsk& ask_;
  Address to_;
  const AskPurpose* purpose_;
};

[[gnu::noinline]] Task<> put_after_yielding(Engine& engine, EnvelopePtr message) {
  co_await Yield();
  if (!put_at_once(engine, message)) co_await put(*engine.actors, std::move(message));
}

}  // namespace

Task<> Envelope::start() {
  EnvelopePtr message(this);
  Engine& engine = Loop::current().engine();
  if (engine.loop.spend()) return put_after_yielding(engine, std::move(message));
  if (put_at_once(engine, message)) return {};
  return put(*engine.actors, std::move(message));
}

std::string Envelope::describe() const {
  return fmt::format("a tell of {} to {}", name_of(*type->message.info),
                     name_of(*type->actor.info));
}

EnvelopePtr ask_at_once(Envelope& message) {
  Engine& engine = Loop::current().engine();
  if (message.to.rank != engine.id || message.type->handler != MessageType::Handler::returns) {
    return nullptr;
  }
  Actor* actor = engine.actors->recipient(message.to, *message.type);
  if (actor == nullptr || actor->active() || !engine.loop.may_cut_in()) return nullptr;
  return actor->answer_at_once(message);
}

Task<EnvelopePtr> ask(EnvelopePtr message, const AskPurpose* purpose) {
  const Address to = message->to;
  Engine& engine = Loop::current().engine();
  Actors& actors = *engine.actors;
  const MessageType& type = *message->type;
  if (to.rank == engine.id && actors.is_handling(actors.find(to.id))) [[unlikely]] {
    throw Error(Code::deadlock,
                fmt::format("{} asks itself {}, which it cannot handle until this handler ends",
                            actors.find(to.id)->name(), name_of(*type.message.info)));
  }
  PendingAsk pending(actors.asks(), type, to.rank);
  message->reply_to = {engine.id, 0, pending.id};
  try {
    if (!put_at_once(engine, message)) co_await put(actors, std::move(message));
    const bool counts = to.rank != engine.id && purpose == nullptr;
    const Router::WaitingFor waiting(engine.network->router, counts ? to.rank : -1);
    while (!pending.settled()) co_await AnswerWait(actors, pending, to, purpose);
    if (pending.error) throw Error(*pending.error);
  } catch (const Error& error) {
    if (purpose == nullptr) RemoteActors::of(actors).observe(to, error);
    if (error.code() != Code::rank_finished || error.ranks() != std::vector{to.rank}) throw;
    throw Error(
        error.code(),
        fmt::format("{}, while rank {} waits for {}; to go on serving, it can linger()",
                    error.what(), engine.id, AnswerWait(actors, pending, to, purpose).describe()),
        error.ranks());
  }
  co_return std::move(pending.answer);
}

std::optional<Refusal> try_tell(EnvelopePtr& message) {
  const Address to = message->to;
  Actors& actors = Actors::current();
  actors.check(to);
  if (to.rank != actors.engine().id) return RemoteActors::of(actors).try_send(to, message);
  if (put_at_once(actors.engine(), message)) return std::nullopt;
  return actors.recipient(to, *message->type) == nullptr ? Refusal::stopped : Refusal::mailbox_full;
}

void answer(ReplyTo asker, EnvelopePtr value) { Actors::current().answer(asker, std::move(value)); }

void answer_with_error(ReplyTo asker, const Error& error) {
  Actors::current().answer_with_error(asker, error);
}

void count_move(ReplyTo asker) noexcept {
  if (current_pool == nullptr) return;
  Engine& engine = Loop::current().engine();
  if (asker.rank != engine.id || !engine.actors) return;
  if (PendingAsk* ask = engine.actors->asks().find(asker.request)) ++ask->moves;
}

void drop_slot(ReplyTo asker) noexcept {
  if (current_pool == nullptr) return;  // The rank has ended, and its askers have been told.
  const Loop& loop = Loop::current();
  if (!loop.engine().actors) return;
  Actor* actor = loop.fiber() != nullptr ? loop.fiber()->actor : nullptr;
  if (actor != nullptr && actor->take_back(asker)) return;
  const int rank = loop.engine().id;
  answer_with_error(asker, {Code::stopped,
                            fmt::format("{} on rank {} dropped the Reply without answering",
                                        actor != nullptr ? actor->name() : "a task", rank),
                            {rank}});
}

Constructing::Constructing() { ++Actors::current().constructors_running; }
Constructing::~Constructing() { --Actors::current().constructors_running; }

Address spawn(const ActorType& type, void* state, std::function<void*()> remake,
              const ActorOptions& options, Parent parent) {
  std::unique_ptr<void, void (*)(void*)> owned(state, type.destroy);
  Actors& actors = Actors::current();
  Actor* owner = parent == Parent::this_actor ? &this_actor("spawn_child") : nullptr;
  return actors.spawn(type, owned.release(), std::move(remake), options, owner);
}

Address address_of(const void* state) {
  const Actor& actor = this_actor("self");
  if (actor.state() != state) {
    throw Error(
        Code::invalid_argument,
        fmt::format("self was given an object that is not the running actor, {}", actor.name()));
  }
  return actor.address();
}

void run_in_background(Task<> task, std::string name) {
  refuse_in_constructor("background");
  const Fiber* fiber = Loop::current().fiber();
  if (fiber != nullptr && fiber->actor != nullptr) {
    return fiber->actor->run_in_background(std::move(task), std::move(name));
  }
  Actors::current().run_in_background(std::move(task), std::move(name));
}

}  // namespace rondo::detail
