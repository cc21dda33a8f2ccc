#include <rondo/runtime/actor/actors.hpp>
#include <rondo/runtime/actor/drain.hpp>
#include <rondo/runtime/task/engine.hpp>
#include <rondo/runtime/task/log.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::detail {

Actors::Actors(Engine& engine, Network& network)
    : ActorOwner(engine), network_(network), background_(engine.reporter()) {}

Actors& Actors::current() { return *Loop::current().engine().actors; }

Task<> Actors::shut_down(bool is_terminating) {
  co_await background_.dismiss();
  co_await Drain::settle(engine_.loop, is_terminating);
  co_await Actor::end_all(roots_, Ending::finish);
  closed_ = true;
}

void Actors::cut_short() {
  if (!roots_.empty() && !roots_.back().accepts()) roots_.back().end(Ending::kill);
}

Address Actors::spawn(const ActorType& type, void* state, std::function<void*()> remake,
                      const ActorOptions& options, Actor* parent) {
  const auto refuse = [&](const std::string& why) {
    type.destroy(state);
    throw Error(Code::invalid_argument,
                fmt::format("cannot spawn {}: {}", name_of(*type.info), why));
  };
  if (closed_) refuse("the rank is ending");
  if (options.mailbox == 0) refuse("its mailbox needs room for at least one message");
  if (options.on_failure == OnFailure::restart && !remake) {
    refuse("to be restarted, it needs arguments that can be copied");
  }
  if (!options.name.empty() && names_.contains(options.name)) {
    refuse(fmt::format("the name \"{}\" is taken on rank {}", options.name, engine_.id));
  }
  auto* actor = new Actor(*this, type, state, std::move(remake), options, parent);
  (parent != nullptr ? parent->children() : roots_).push_back(*actor);
  if (!options.name.empty()) {
    names_.emplace(options.name, actor);
    const auto [first, last] = seekers_.equal_range(options.name);
    for (auto it = first; it != last; ++it) introduce(*actor, it->second);
    seekers_.erase(first, last);
  }
  if (!is_system_actor(actor->address().id)) engine_.host.detect_stalls();
  return actor->address();
}

void Actors::add_metrics(std::vector<Metric>& all) const {
  std::map<Labels, std::pair<double, double>> kinds;
  actors_.for_each([&](Actor& actor) {
    if (is_system_actor(actor.address().id)) return;
    auto& [count, queued] = kinds[labels_of(actor)];
    ++count;
    for (const Envelope* next = actor.mailbox().front(); next != nullptr; next = next->next)
      ++queued;
  });
  for (const auto& [labels, sums] : kinds) {
    all.push_back({"rondo_actors", labels, sums.first});
    all.push_back({"rondo_mailbox_messages", labels, sums.second});
  }
  for (const auto& [labels, count] : restarts_)
    all.push_back({"rondo_actor_restarts_total", labels, count});
}

void Actors::run_in_background(Task<> task, std::string name) {
  background_.spawn_for(nullptr, std::move(task), name.empty() ? "background" : std::move(name));
}

void Actors::strike_off(Actor& actor) {
  actors_.erase(actor.address().id);
  if (!actor.given_name().empty()) names_.erase(names_.find(actor.given_name()));
}

void Actors::remember_failure(std::uint64_t id, const Error& failure) {
  constexpr std::size_t kRemembered = 256;
  if (failure_of(id) != nullptr) return;
  if (recent_failures_.size() == kRemembered) {
    const std::uint64_t oldest = recent_failures_.back().first;
    std::uint64_t& highest = forgotten_failures_[SlotMap<Actor>::index_of(oldest)];
    highest = std::max(highest, oldest);
    recent_failures_.pop_back();
  }
  recent_failures_.emplace_front(id, failure);
}

const Error* Actors::failure_of(std::uint64_t id) const {
  for (const auto& [failed, failure] : recent_failures_) {
    if (failed == id) return &failure;
  }
  return nullptr;
}

void Actors::check(Address to) const {
  if (to.id == 0) throw Error(Code::invalid_argument, "this ActorRef refers to no actor");
  if (to.rank < 0 || to.rank >= engine_.numbered) {
    throw Error(Code::invalid_argument,
                fmt::format("there is no rank {} in a job of {}", to.rank, engine_.numbered));
  }
}

bool Actors::is_handling(const Actor* actor) const {
  const Fiber* fiber = engine_.loop.fiber();
  return actor != nullptr && fiber->actor == actor && fiber->in_handler;
}

/// Each shared library may have its own ActorType for one type.
void Actors::check_type(const Actor& actor, const MessageType& type) {
  if (*actor.type().info == *type.actor.info) return;
  throw Error(Code::invalid_argument,
              fmt::format("this ActorRef<{}> is from another job: here it refers to {}",
                          name_of(*type.actor.info), actor.name()));
}

void Actors::take_from_afar(std::uint64_t id, EnvelopePtr message) {
  if (Actor* actor = recipient({engine_.id, 0, id}, *message->type)) {
    if (!message->reply_to) network_.deliveries[message->remote_sender].count_taken();
    return actor->receive(std::move(message));
  }
  turn_away(id, std::move(message), false);
}

void Actors::turn_away(std::uint64_t id, EnvelopePtr message, bool was_accepted) {
  const Address actor{engine_.id, 0, id};
  // First, so that an asker's rank knows by the time that the asker does.
  if (message->remote_sender >= 0) remote->report_gone(id, *message, was_accepted);
  if (message->reply_to) {
    answer_with_error(message->reply_to, stopped_error(actor, message->type->actor));
  } else {
    log(LogLevel::info, [&] {
      return fmt::format("{} was dropped: {}", name_of(*message->type->message.info),
                         stopped_error(actor, message->type->actor).what());
    });
  }
}

Error Actors::stopped_error(Address actor, const ActorType& type) const {
  if (is_system_actor(actor.id)) {
    return ending_of(actor.rank,
                     actor.rank == engine_.id ? engine_.failure_as_error() : std::nullopt);
  }
  const Error* failure = actor.rank == engine_.id ? failure_of(actor.id) : nullptr;
  return {Code::stopped,
          fmt::format("{} on rank {} has stopped{}{}", name_of(*type.info), actor.rank,
                      failure != nullptr ? ", because " : "",
                      failure != nullptr ? failure->what() : ""),
          {actor.rank}};
}

void Actors::answer(ReplyTo asker, EnvelopePtr value) {
  if (asker.rank != engine_.id) return remote->answer(asker, std::move(value));
  if (PendingAsk* ask = asks_.find(asker.request)) ask->settle(std::move(value));
}

void Actors::answer_with_error(ReplyTo asker, const Error& error) {
  if (asker.rank != engine_.id) return remote->answer_with_error(asker, error);
  if (PendingAsk* ask = asks_.find(asker.request)) return ask->settle(error);
  log(error.code() == Code::stopped || engine_.is_ending ? LogLevel::debug : LogLevel::warning,
      [&] { return fmt::format("{} (its asker had given up)", error.what()); });
}

bool Actors::has_given_up(ReplyTo asker) const {
  return asker.rank == engine_.id ? asks_.find(asker.request) == nullptr
                                  : network_.lost(asker.rank) != nullptr;
}

void Actors::introduce(const Actor& actor, const Seeker& seeker) {
  if (seeker.type_name == name_of(*actor.type().info)) {
    return answer(seeker.asker, box<Address>(actor.address()));
  }
  answer_with_error(seeker.asker,
                    {Code::mismatch, fmt::format("{} on rank {} is not a {}", actor.name(),
                                                 engine_.id, seeker.type_name)});
}

void Actors::find_by_name(const std::string& name, std::string type_name, ReplyTo asker) {
  Seeker seeker{std::move(type_name), asker};
  if (const auto found = names_.find(name); found != names_.end()) {
    return introduce(*found->second, seeker);
  }
  for (auto [it, end] = seekers_.equal_range(name); it != end;) {
    it = has_given_up(it->second.asker) ? seekers_.erase(it) : std::next(it);
  }
  seekers_.emplace(name, std::move(seeker));
}

void Actors::watch(std::uint64_t id, Ending ending, ReplyTo asker) {
  if (Actor* actor = find(id)) {
    actor->add_watcher(asker);
    return actor->end(ending);
  }
  std::optional<Error> failure;
  const auto forgotten = forgotten_failures_.find(SlotMap<Actor>::index_of(id));
  if (const Error* known = failure_of(id)) {
    failure = *known;
  } else if (forgotten != forgotten_failures_.end() && id <= forgotten->second) {
    failure.emplace(Code::stopped,
                    fmt::format("this actor may have failed, but so many others have since that "
                                "rank {} no longer knows",
                                engine_.id),
                    std::vector{engine_.id});
  }
  answer(asker, box<std::optional<Error>>(std::move(failure)));
}

}  // namespace rondo::detail
