#include <rondo/runtime/actor/cell.hpp>
#include <rondo/runtime/actor/drain.hpp>
#include <rondo/runtime/task/engine.hpp>

#include <fmt/core.h>

namespace rondo::detail {
namespace {

// An end is rare, so it polls, and costs the way of a message nothing.
constexpr Duration kFirstPause = std::chrono::microseconds(20);
Duration next_pause(Duration pause) {
  return std::min<Duration>(2 * pause, std::chrono::milliseconds(20));
}

std::vector<Actor*> busy_actors(const Loop& loop) {
  std::vector<Actor*> busy;
  for (const Fiber& fiber : loop.fibers()) {
    if (static_cast<const Fiber*>(fiber.actor) == &fiber) busy.push_back(fiber.actor);
  }
  return busy;
}

}  // namespace

Task<> Drain::settle(Loop& loop, bool is_terminating) {
  // What follows from the old messages may take this long, and this many steps, after the last.
  const Duration limit = is_terminating ? std::chrono::seconds(1) : kLimit;
  std::uint64_t steps = 20'000;
  for (Actor* actor : busy_actors(loop)) {
    if (actor->in_hand_ != nullptr) actor->in_hand_->is_old = true;
    for (Envelope* message = actor->mailbox_.front(); message != nullptr; message = message->next) {
      message->is_old = true;
      steps += 100;
    }
  }
  Duration last_moment = loop.now() + limit;
  std::uint64_t last_step = loop.steps() + steps;
  for (Duration pause = kFirstPause; !loop.engine().failure(); pause = next_pause(pause)) {
    bool has_work = false;
    for (Actor* actor : busy_actors(loop)) {
      const Drain& drain = actor->drain();
      if (!drain.is_at_work()) continue;
      has_work = true;
      if (!drain.has_old_work()) continue;
      last_moment = loop.now() + limit;
      last_step = loop.steps() + steps;
    }
    if (!has_work || loop.now() > last_moment || loop.steps() > last_step) break;
    co_await pause_for(pause, "", Wait::OnCancel::stay);
  }
}

Drain::Drain(Actor& actor) : actor_(actor) {
  renew();
  is_first_ = actor.in_hand_ != nullptr;
}

void Drain::renew() {
  is_first_ = false;
  deadline_ = Loop::current().now() + kLimit;
  arm_in(pause_ = kFirstPause);
}

bool Drain::is_at_work() const {
  if (actor_.phase_ == Actor::Phase::stopping) return false;
  if (actor_.phase_ == Actor::Phase::starting && actor_.mailbox_.empty()) return false;
  return actor_.wait() == nullptr || !actor_.wait()->is_for_input();
}

bool Drain::has_old_work() const {
  const Envelope* next = actor_.in_hand_ != nullptr ? actor_.in_hand_ : actor_.mailbox_.front();
  return next != nullptr && next->is_old;
}

void Drain::check() {
  if (Loop::current().abandoned()) return;
  if (!actor_.active() || actor_.phase_ == Actor::Phase::stopping || actor_.troubled_) return;
  const Envelope* message = actor_.in_hand_;
  if (message == nullptr && actor_.mailbox_.empty()) {
    // It is starting, with nothing to handle.
    if (actor_.ending_ == Ending::finish) return actor_.cancel();
  } else if (const Wait* wait = actor_.wait(); wait != nullptr && !actor_.cancelled()) {
    const bool unwanted = message != nullptr && message->reply_to && !message->handed_out &&
                          actor_.owner_.has_given_up(message->reply_to);
    const bool idle = message != nullptr && is_first_ && wait->is_for_input();
    if (unwanted || (idle && actor_.ending_ == Ending::finish)) return actor_.cancel();
    const bool hopeless = wait->kind() == Wait::Kind::endless && actor_.ending_ == Ending::finish;
    if (!idle && (hopeless || Loop::current().now() >= deadline_)) return give_up();
  }
  arm_in(pause_ = next_pause(pause_));
}

void Drain::give_up() {
  const Envelope* message = actor_.in_hand_;
  if (message != nullptr && message->reply_to && !message->handed_out) {
    return actor_.cancel();  // Its asker hears of it.
  }
  std::size_t behind = 0;
  for (const Envelope* next = actor_.mailbox_.front(); next != nullptr; next = next->next) ++behind;
  if (message == nullptr) --behind;
  const Envelope& first = message != nullptr ? *message : *actor_.mailbox_.front();
  Engine& engine = actor_.owner_.engine();
  const Error dropped(
      Code::timeout,
      fmt::format(
          "{} on rank {} dropped {}{}: as {}, it was still waiting for {}. To wait longer, await "
          "its stop(); to drop its work, its kill()",
          actor_.name(), engine.id, first.subject(),
          behind == 0 ? "" : fmt::format(" and {} more", behind),
          engine.is_ending || actor_.parent_ == nullptr ? "the program ended"
                                                        : "its parent stopped",
          actor_.wait()->describe_deeply()),
      {engine.id});
  if (engine.is_ending) engine.fail(dropped);
  actor_.abort(dropped);
}

}  // namespace rondo::detail
