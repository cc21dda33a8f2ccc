#include <rondo/runtime/actor/cell.hpp>
#include <rondo/runtime/actor/drain.hpp>
#include <rondo/runtime/concurrency.hpp>
#include <rondo/runtime/task/engine.hpp>
#include <rondo/runtime/task/log.hpp>
#include <rondo/runtime/task/trace.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::detail {

namespace {

Span span_for(const Engine& engine, const Envelope& message) {
  return {engine.tracer.get(), [&] { return message.subject(); }};
}

bool is_own_end(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const OwnEnd&) {
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace

class Actor::ChildWait final : public Wait {
 public:
  ChildWait(List<Wait>& queue, const Actor& child) : Wait(&queue, OnCancel::stay), child_(child) {}
  std::string describe() const override { return child_.name() + " to stop"; }
  std::vector<const Fiber*> blockers() const override { return {&child_}; }

 private:
  const Actor& child_;
};

struct Actor::Rare {
  std::string name;
  std::string kind;
  ActorOptions policy;
  std::function<void*()> remake;
  std::vector<Duration> restarts;
  Children children;
  std::optional<TaskSet> background;
  std::vector<ReplyTo> watchers;
  WaitQueue parent_waiting;
  std::optional<Error> trouble;
  std::optional<Error> cause_of_death;
  std::optional<Loop::Unwinding> unwinding;  // While a failure may yet escalate.
  std::optional<Drain> drain;
  bool escalates = false;
};

Actor::Actor(ActorOwner& owner, const ActorType& type, void* state, std::function<void*()> remake,
             const ActorOptions& options, Actor* parent)
    : mailbox_(options.mailbox),
      owner_(owner),
      type_(type),
      state_(state),
      id_(owner.enrol(*this)),
      parent_(parent) {
  actor = this;
  in_handler = true;
  if (!options.name.empty() || options.on_failure != OnFailure::report) {
    rare().name = options.name;
    rare_->policy = options;
    rare_->policy.name = {};
    rare_->remake = std::move(remake);
  }
  advance();
}

Actor::~Actor() = default;

Actor::Rare& Actor::rare() {
  if (!rare_) rare_ = std::make_unique<Rare>();
  return *rare_;
}

Drain& Actor::drain() {
  if (!rare().drain) rare_->drain.emplace(*this);
  return *rare_->drain;
}

Address Actor::address() const noexcept { return {owner_.engine().id, mailbox_.size(), id_}; }
Children& Actor::children() { return rare().children; }
std::string_view Actor::given_name() const noexcept {
  return rare_ ? rare_->name : std::string_view();
}

std::string Actor::kind() const {
  return rare_ && !rare_->kind.empty() ? rare_->kind : name_of(*type_.info);
}
void Actor::call_it(std::string kind) { rare().kind = std::move(kind); }

std::string Actor::name() const {
  const std::string type = kind();
  return given_name().empty() ? fmt::format("{} #{}", type, static_cast<std::uint32_t>(id_))
                              : fmt::format("{} \"{}\"", type, given_name());
}

Error Actor::blame(const std::string& doing, const std::exception_ptr& failure) const {
  const Error cause = to_error(failure);
  const int rank = owner_.engine().id;
  if (cause.code() == Code::cancelled) {
    return {
        Code::stopped, fmt::format("{} on rank {} was stopped {}", name(), rank, doing), {rank}};
  }
  return {cause.code(),
          id_ == ActorOwner::kSpawnerId
              ? fmt::format("spawning an actor on rank {} failed: {}", rank, cause.what())
              : fmt::format("{} on rank {} failed {}: {}", name(), rank, doing, cause.what()),
          cause.ranks().empty() ? std::vector{rank} : cause.ranks(), cause.operation()};
}

void Actor::advance() {
  Loop& loop = owner_.engine().loop;
  if (loop.abandoned()) ending_ = Ending::kill;
  if (phase_ == Phase::starting && type_.on_start == nullptr && state_ != nullptr) {
    phase_ = Phase::running;
    started_ = true;
  }
  const bool has_work = phase_ == Phase::starting || !mailbox_.empty();
  if (troubled_) {
    loop.start(*this, recover());
  } else if (has_work && ending_ != Ending::kill) {
    loop.start(*this, phase_ == Phase::starting ? start() : serve());
    if (rare_ && rare_->drain) rare_->drain->renew();
  } else if (ending_ != Ending::none) {
    phase_ = Phase::stopping;
    loop.start(*this, wind_up());
  }
}

void Actor::finished(std::exception_ptr failure) {
  handling = 0;
  if (failure && !is_cancellation(failure)) owner_.engine().fail(failure);  // Not the user's code.
  if (phase_ == Phase::stopping) return depart();
  advance();
}

Task<> Actor::start() {
  try {
    if (state_ == nullptr) state_ = rare_->remake();
    if (const Task<> rest = type_.on_start != nullptr ? type_.on_start(state_) : Task<>()) {
      co_await rest;
    }
    started_ = true;
    phase_ = Phase::running;
  } catch (...) {
    if (!cancelled() || !is_cancellation(std::current_exception())) {
      fail(blame("to start", std::current_exception()));
    } else if (!troubled_) {
      ending_ = Ending::kill;  // It never started, so it must not handle anything.
    }
  }
}

Task<> Actor::serve() {
  Engine& engine = owner_.engine();
  while (const EnvelopePtr message = serve_plain_handlers()) {
    const Span span = span_for(engine, *message);
    std::exception_ptr failure;
    try {
      co_await message->type->deliver(state_, *message);
    } catch (...) {
      failure = std::current_exception();
    }
    conclude(*message, failure);
    if (cancelled() || engine.loop.spend()) break;
    if (rare_ && rare_->drain) rare_->drain->renew();
  }
}

EnvelopePtr Actor::serve_plain_handlers() {
  Engine& engine = owner_.engine();
  while (!mailbox_.empty() && ending_ != Ending::kill && !troubled_) {
    EnvelopePtr message = mailbox_.pop();
    if (message->remote_sender >= 0) owner_.owe_credit(id_, *message);
    in_hand_ = message.get();
    handling = message->type->number;
    engine.loop.show_handling(this);
    if (message->type->handler == MessageType::Handler::waits) return message;
    std::exception_ptr failure;
    try {
      const Span span = span_for(engine, *message);
      static_cast<void>(message->type->deliver(state_, *message));
    } catch (...) {
      failure = std::current_exception();
    }
    in_hand_ = nullptr;
    if (failure || message->reply_to) conclude(*message, failure);
    if (engine.loop.spend()) break;
  }
  return nullptr;
}

EnvelopePtr Actor::answer_at_once(Envelope& message) {
  Engine& engine = owner_.engine();
  Fiber* asker = engine.loop.swap_fiber(this);
  message.reply_to.request = ~std::uint64_t{0};  // Someone asks, and needs no slot to wait in.
  engine.loop.handling.store(message.type->number, std::memory_order_relaxed);
  const auto go_back = [&] {
    engine.loop.swap_fiber(asker);
    engine.loop.show_handling(asker);
  };
  try {
    const Span span = span_for(engine, message);
    static_cast<void>(message.type->deliver(state_, message));
  } catch (...) {
    go_back();
    throw handler_failed(message, std::current_exception());
  }
  go_back();
  return std::move(message.answer);
}

bool Actor::has_in_hand(ReplyTo slot) const noexcept {
  return in_hand_ != nullptr && in_hand_->reply_to.rank == slot.rank &&
         in_hand_->reply_to.request == slot.request;
}

bool Actor::take_back(ReplyTo slot) noexcept {
  if (!has_in_hand(slot)) return false;
  in_hand_->handed_out = false;
  return true;
}

void Actor::conclude(Envelope& message, const std::exception_ptr& failure) {
  in_hand_ = nullptr;
  const bool owes_answer = message.reply_to && !message.handed_out;
  if (failure) {
    const Error error = handler_failed(message, failure);
    if (owes_answer) owner_.answer_with_error(message.reply_to, error);
  } else if (message.answer) {
    owner_.answer(message.reply_to, std::move(message.answer));
  } else if (owes_answer) {
    drop_slot(message.reply_to);
  }
}

Error Actor::handler_failed(const Envelope& message, const std::exception_ptr& failure) {
  Error error = blame("while handling " + message.subject(), failure);
  const bool reaches_asker = message.reply_to && !message.handed_out;
  if (cancelled() && is_cancellation(failure)) return error;
  const bool finds_others_gone =
      error.code() == Code::stopped || error.code() == Code::rank_finished;
  if (is_own_end(failure) || (ending_ == Ending::kill && finds_others_gone)) {
    log(LogLevel::info, [&] { return std::string(error.what()); });
  } else if (!reaches_asker || (rare_ && rare_->policy.on_failure != OnFailure::report)) {
    fail(error);
  }
  return error;
}

void Actor::fail(const Error& error) {
  rare().unwinding.emplace(owner_.engine().loop);
  if (phase_ == Phase::stopping) {
    // Too late for any policy, but the failure must not be lost.
    if (!rare().cause_of_death) rare_->cause_of_death = error;
    const OnFailure policy = rare_->policy.on_failure;
    rare_->escalates |= policy == OnFailure::report || policy == OnFailure::escalate;
    return;
  }
  if (std::exchange(troubled_, true)) {
    return log(LogLevel::warning, [&] { return std::string(error.what()); });
  }
  rare().trouble = error;
  if (active()) return cancel();
  advance();
}

std::optional<Duration> Actor::next_backoff() {
  const ActorOptions& policy = rare_->policy;
  const Duration now = owner_.engine().loop.now();
  std::erase_if(rare_->restarts, [&](Duration then) { return now - then > policy.restart_window; });
  if (std::ssize(rare_->restarts) >= policy.max_restarts) return std::nullopt;
  Duration pause = policy.backoff;
  for (auto n = rare_->restarts.size(); n > 0 && pause < policy.max_backoff; --n) {
    pause = later(pause, pause);
  }
  pause = std::min(pause, policy.max_backoff);
  rare_->restarts.push_back(now);
  // If pauses counted, long ones would empty the window, and the limit would never be reached.
  for (Duration& then : rare_->restarts) then = later(then, pause);
  return pause;
}

Task<> Actor::recover() {
  const Error error = *std::exchange(rare_->trouble, std::nullopt);
  const OnFailure policy = rare_->policy.on_failure;
  const bool wanted = ending_ < Ending::finish || (ending_ == Ending::finish && !mailbox_.empty());
  const std::optional<Duration> pause =
      policy == OnFailure::restart && wanted ? next_backoff() : std::nullopt;
  if (!pause) {
    troubled_ = false;
    rare_->escalates = policy != OnFailure::stop && (policy != OnFailure::restart || wanted);
    if (!rare_->escalates) rare_->unwinding.reset();
    rare_->cause_of_death = error;
    if (policy == OnFailure::restart && wanted) {
      rare_->cause_of_death = Error(
          error.code(),
          fmt::format("{} (given up after {} restarts)", error.what(), rare_->restarts.size()),
          error.ranks(), error.operation());
    }
    ending_ = Ending::kill;
    mailbox_.turn_senders_away();
    co_return;
  }
  log(LogLevel::warning,
      [&] { return fmt::format("{}; restarting it in {}", error.what(), to_text(*pause)); });
  owner_.count_restart(*this);
  // Until this is done, further failures are those of the old state, and are only logged.
  co_await shield(tear_down(Ending::kill));
  troubled_ = false;
  rare_->unwinding.reset();
  phase_ = Phase::starting;
  if (rare_->drain) rare_->drain->renew();
  co_await sleep_for(*pause);
}

Task<> Actor::tear_down(Ending children_ending) {
  for (bool hook_due = std::exchange(started_, false);; hook_due = false) {
    if (rare_ && rare_->background) {
      co_await rare_->background->dismiss();
      rare_->background.reset();
    }
    if (rare_) co_await end_all(rare_->children, children_ending);
    if (!hook_due || type_.on_stop == nullptr || owner_.engine().loop.abandoned()) {
      // A child's own end may have started more work for this actor.
      if (rare_ && rare_->background) continue;
      break;
    }
    try {
      if (const Task<> rest = type_.on_stop(state_)) co_await rest;
    } catch (...) {
      fail(blame("while stopping", std::current_exception()));
    }
  }
  if (state_ != nullptr) type_.destroy(std::exchange(state_, nullptr));
}

Task<> Actor::wind_up() {
  const std::optional<Error> cause = rare_ ? rare_->cause_of_death : std::nullopt;
  if (cause) owner_.remember_failure(id_, *cause);
  while (!mailbox_.empty()) {
    EnvelopePtr message = mailbox_.pop();
    owner_.turn_away(id_, std::move(message), true);
  }
  co_await tear_down(ending_ == Ending::kill ? Ending::kill : Ending::finish);
}

void Actor::depart() {
  const std::unique_ptr<Actor> self(this);
  Listed<AmongSiblings>::unlink();
  owner_.strike_off(*this);
  if (!rare_) return;
  const std::optional<Error>& cause = rare_->cause_of_death;
  if (cause) owner_.remember_failure(id_, *cause);
  for (const ReplyTo watcher : rare_->watchers)
    owner_.answer(watcher, box<std::optional<Error>>(cause));
  rare_->parent_waiting.wake_all();
  if (!cause) return;
  if (!rare_->escalates) {
    log(LogLevel::warning, [&] { return fmt::format("{}; it has stopped", cause->what()); });
  } else if (parent_ != nullptr) {
    parent_->fail(*cause);
  } else {
    owner_.engine().fail(*cause);
  }
}

void Actor::end(Ending ending) {
  if (ending <= ending_ || phase_ == Phase::stopping) return;
  ending_ = ending;
  mailbox_.turn_senders_away();
  if (!active()) return advance();
  if (ending == Ending::finish) drain().check();
  if (ending == Ending::kill) cancel();
}

void Actor::abort(const Error& cause) {
  rare().cause_of_death = cause;
  rare_->escalates = true;
  end(Ending::kill);
}

bool Actor::ends_with(std::uint64_t id) const noexcept {
  if (id == id_) return true;
  // At the program's end, nobody has asked for a parent to stop taking its children's results.
  return parent_ != nullptr && !owner_.engine().is_ending && parent_->ends_with(id);
}

Task<> Actor::end_all(Children& children, Ending ending) {
  while (!children.empty()) {
    Actor& child = children.back();
    child.end(child.owner_.engine().failure() ? Ending::kill : ending);
    co_await ChildWait(child.rare().parent_waiting.list(), child);
  }
}

void Actor::add_watcher(ReplyTo watcher) {
  std::vector<ReplyTo>& watchers = rare().watchers;
  if (watchers.size() == watchers.capacity()) {
    std::erase_if(watchers, [&](ReplyTo old) { return owner_.has_given_up(old); });
  }
  watchers.push_back(watcher);
}

void Actor::run_in_background(Task<> task, std::string name) {
  if (!rare().background) {
    rare_->background.emplace([this](const std::exception_ptr& failure) {
      if (!is_own_end(failure)) fail(blame("in the background", failure));
    });
  }
  rare_->background->spawn_for(
      this, std::move(task),
      fmt::format("{} > {}", this->name(), name.empty() ? "background" : name));
}

}  // namespace rondo::detail
