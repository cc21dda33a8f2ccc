#include <rondo/runtime/actor/actors.hpp>
#include <rondo/runtime/actor/calls.hpp>
#include <rondo/runtime/actor/remote.hpp>
#include <rondo/runtime/detail/engine.hpp>
#include <rondo/runtime/detail/log.hpp>

#include <fmt/core.h>

// The header of each kind of frame:
//
//   kind             channel  detail   a        b        payload
//   message          actor    schema   key      request  the message
//   (failed_)answer  actor    credits           request  the answer, or an Error
//   mailbox_credit   actor    credits
//   actor_gone       actor             key, if it was a tell that came too late
//   unknown_message  actor             key      request  what is wrong with it
//   slot_moved                hops     holder   request

namespace rondo::detail {
namespace {

void announce_move(Engine& engine, ReplyTo slot, int holder) {
  if (engine.failure()) return;  // The message may never leave.
  engine.router.post(slot.rank, {.kind = FrameKind::slot_moved,
                                 .detail = slot.hops + 1,
                                 .a = static_cast<std::uint64_t>(holder),
                                 .b = slot.request});
}

/// Another rank's slot can be lost on its way to `holder`, which would then never know of it. So
/// the asker depends on this rank until a question that follows the slot has been answered.
Task<> escort(Actors& actors, ReplyTo slot, int holder) {
  constexpr std::uint64_t kNoActor = 1;
  try {
    co_await Yield();
    const Result<> arrived =
        co_await await_end({holder, 1, kNoActor}, Ending::none, Wait::Kind::quiet);
    if (!arrived) co_return actors.answer_with_error(slot, arrived.error());
  } catch (const Error& error) {
    // A rank that is finishing waits until its messages have left.
    if (error.code() != Code::cancelled) throw;
  }
  announce_move(actors.engine(), slot, holder);
}

}  // namespace

RemoteActors::RemoteActors(Actors& actors, Engine& engine)
    : actors_(actors),
      engine_(engine),
      courier_(engine.router, *this, engine.limits.largest_message, engine.reporter()) {
  engine.router.attach_actors(*this);
}

RemoteActors::Window& RemoteActors::window(const Key& key) {
  if (const auto found = windows_.find(key); found != windows_.end()) return found->second;
  if (spare_window_.empty()) return windows_[key];
  spare_window_.key() = key;
  spare_window_.mapped().has_told = false;
  return windows_.insert(std::move(spare_window_)).position->second;
}

void RemoteActors::retire_if_idle(const Key& key) {
  const auto found = windows_.find(key);
  if (found != windows_.end() && found->second.in_flight == 0 && found->second.senders == 0) {
    spare_window_ = windows_.extract(found);
  }
}

std::uint64_t RemoteActors::dispatch(Address to, Window& window, ParcelPtr message) {
  const FrameHeader header{.kind = FrameKind::message,
                           .detail = message->type->schema,
                           .channel = to.id,
                           .a = message->type->key,
                           .b = message->reply_to.request};
  const std::type_info* told = message->reply_to ? nullptr : message->type->message.info;
  ++window.in_flight;
  try {
    const std::uint64_t ticket = courier_.send(to.rank, header, std::move(message));
    if (told != nullptr) {
      window.has_told = true;
      engine_.router.tally(to.rank).count_sent(told);
    }
    return ticket;
  } catch (...) {
    take_credit({to.rank, to.id}, 1);
    throw;
  }
}

Task<> RemoteActors::send(Address to, ParcelPtr message) {
  const Key key(to.rank, to.id);
  const auto usable = [&] { return engine_.router.lost(to.rank) == nullptr && !known_gone(key); };
  Window& open = window(key);
  // Those who wait are served in order: each one, on leaving, wakes the next.
  if (open.senders > 0 || open.in_flight >= to.mailbox) {
    ++open.senders;
    std::exception_ptr failure;
    try {
      for (bool first = true; usable() && (first || open.in_flight >= to.mailbox); first = false) {
        co_await open.credit.wait([&] {
          return fmt::format("room in the mailbox of {} on rank {}",
                             name_of(*message->type->actor.info), to.rank);
        });
      }
    } catch (...) {
      failure = std::current_exception();
    }
    --open.senders;
    if (open.in_flight + (failure ? 0 : 1) < to.mailbox) open.credit.wake_one();
    if (failure) {
      retire_if_idle(key);
      std::rethrow_exception(failure);
    }
  }
  const bool asks = static_cast<bool>(message->reply_to);  // Then the wait for the answer will do.
  try {
    if (!usable()) {
      retire_if_idle(key);
      if (const Error* gone = engine_.router.lost(to.rank)) throw Error(*gone);
      throw actors_.stopped_error(to, message->type->actor);
    }
    const std::uint64_t ticket = dispatch(to, open, std::move(message));
    if (ticket != 0 && !asks) co_await courier_.sent(to.rank, ticket);
  } catch (const Error& error) {
    if (!asks) observe(to, error);
    throw;
  }
}

void RemoteActors::observe(Address to, const Error& error) {
  if (error.code() == Code::stopped) observe_stop(to);
  if (error.code() == Code::rank_finished) {
    engine_.unobserved->observe(UnobservedErrors::Cause::end_of(to.rank));
  }
}

void RemoteActors::observe_stop(Address actor) {
  if (actor.rank == engine_.id) return;
  engine_.unobserved->observe(UnobservedErrors::Cause::actor(actor.rank, actor.id));
}

std::vector<int> RemoteActors::ranks_with_tells_in_flight() const {
  std::vector<int> ranks;
  for (const auto& [key, open] : windows_) {
    if (open.has_told && (ranks.empty() || ranks.back() != key.first)) ranks.push_back(key.first);
  }
  return ranks;
}

Task<> RemoteActors::close(bool give_up) {
  co_await courier_.close(give_up);
  for (auto& [key, open] : windows_) write_off(key, open);
}

void RemoteActors::write_off(const Key& key, Window& window) {
  if (known_gone(key) && std::exchange(window.has_told, false)) {
    engine_.router.tally(key.first).take_back(window.in_flight);
  }
}

std::optional<Refusal> RemoteActors::try_send(Address to, ParcelPtr& message) {
  if (const Error* gone = engine_.router.lost(to.rank)) {
    observe(to, *gone);
    return Refusal::rank_lost;
  }
  if (known_gone({to.rank, to.id})) {
    observe_stop(to);
    return Refusal::stopped;
  }
  Window& open = window({to.rank, to.id});
  if (open.senders > 0 || open.in_flight >= to.mailbox) return Refusal::mailbox_full;
  dispatch(to, open, std::move(message));
  return std::nullopt;
}

void RemoteActors::take_credit(const Key& key, std::uint64_t count) {
  const auto found = windows_.find(key);
  if (found == windows_.end() || found->second.in_flight < count) {
    if (engine_.router.lost(key.first) != nullptr) return;
    throw Error(Code::protocol, "it returned credit that it never had");
  }
  Window& open = found->second;
  open.in_flight -= static_cast<std::uint32_t>(count);
  open.credit.wake_one();
  if (open.in_flight == 0 && open.senders == 0) spare_window_ = windows_.extract(found);
}

void RemoteActors::owe_credit(int peer, std::uint64_t actor) {
  constexpr std::size_t kLookBack = 8;
  for (std::size_t i = owed_.size(); i > 0 && i + kLookBack > owed_.size(); --i) {
    if (Owed& owed = owed_[i - 1]; owed.peer == peer && owed.actor == actor) {
      ++owed.count;
      return;
    }
  }
  owed_.push_back({peer, actor, 1});
}

void RemoteActors::pay_all() {
  for (const Owed& owed : owed_) {
    engine_.router.post(
        owed.peer,
        {.kind = FrameKind::mailbox_credit, .detail = owed.count, .channel = owed.actor});
  }
  owed_.clear();
}

void RemoteActors::report_gone(std::uint64_t actor, const Parcel& message, bool was_accepted) {
  const std::uint64_t late_tell = was_accepted || message.reply_to ? 0 : message.type->key;
  engine_.router.post(message.remote_sender,
                      {.kind = FrameKind::actor_gone, .channel = actor, .a = late_tell});
  owe_credit(message.remote_sender, actor);
}

void RemoteActors::on_gone(int peer, const FrameHeader& header) {
  const Key key(peer, header.channel);
  gone_[header.channel % gone_.size()] = key;
  if (const auto found = windows_.find(key); found != windows_.end()) {
    found->second.credit.wake_all();
  }
  const MessageType* late = header.a != 0 ? MessageType::find(header.a, nullptr) : nullptr;
  if (late == nullptr) return;
  engine_.router.tally(peer).take_back(1);
  const Error stopped = actors_.stopped_error({peer, 0, header.channel}, late->actor);
  engine_.unobserved->add(
      UnobservedErrors::Cause::actor(peer, header.channel),
      {Code::stopped,
       fmt::format("a tell of {} was dropped: {}", name_of(*late->message.info), stopped.what())});
}

void RemoteActors::send_answer(FrameKind kind, ReplyTo asker, ParcelPtr value) {
  if (asker.rank < 0 || asker.rank >= engine_.size || engine_.router.lost(asker.rank) != nullptr) {
    return;
  }
  FrameHeader header{.kind = kind, .b = asker.request};
  const bool pays = !owed_.empty() && owed_.back().peer == asker.rank;
  if (pays) {
    header.channel = owed_.back().actor;
    header.detail = owed_.back().count;
    owed_.pop_back();
  }
  try {
    courier_.send(asker.rank, header, std::move(value));
  } catch (...) {
    if (pays) owed_.push_back({asker.rank, header.channel, header.detail});
    throw;
  }
}

void RemoteActors::answer(ReplyTo asker, ParcelPtr value) {
  try {
    send_answer(FrameKind::answer, asker, std::move(value));
  } catch (...) {
    answer_with_error(asker, to_error(std::current_exception()));
  }
}

void RemoteActors::answer_with_error(ReplyTo asker, const Error& error) {
  send_answer(FrameKind::failed_answer, asker, box<Error>(error));
}

void RemoteActors::slot_left(ReplyTo slot, int peer) {
  if (slot.rank == engine_.id) return follow_slot(slot.request, slot.hops + 1, peer);
  if (slot.rank < 0 || slot.rank >= engine_.size) return;
  if (engine_.ending()) return announce_move(engine_, slot, peer);
  actors_.run_in_background(escort(actors_, slot, peer), "passing on a Reply");
}

void RemoteActors::follow_slot(std::uint64_t request, std::uint32_t hops, int holder) {
  PendingAsk* ask = actors_.asks().find(request);
  if (ask == nullptr || hops <= ask->hops) return;
  ask->hops = hops;
  ask->answerer = holder;
  if (holder == engine_.id) return;
  engine_.router.open(holder);
  if (const Error* gone = engine_.router.lost(holder)) ask->settle(*gone);
}

void RemoteActors::refuse(int peer, const FrameHeader& header, const std::string& why) {
  owe_credit(peer, header.channel);
  engine_.router.post(
      peer,
      {.kind = FrameKind::unknown_message, .channel = header.channel, .a = header.a, .b = header.b},
      to_bytes(why.substr(0, 1024)));
}

void RemoteActors::on_refusal(int peer, const Frame& frame) {
  const MessageType* type = MessageType::find(frame.header.a, nullptr);
  if (type == nullptr) throw Error(Code::protocol, "it refused a message that was never sent");
  const Error error(Code::mismatch,
                    fmt::format("rank {} cannot take {} for {} from rank {}: {}", peer,
                                name_of(*type->message.info), name_of(*type->actor.info),
                                engine_.id, from_bytes<std::string>(frame.payload)),
                    {engine_.id, peer});
  if (frame.header.b == 0) return engine_.fail(std::make_exception_ptr(error));
  actors_.answer_with_error({engine_.id, 0, frame.header.b}, error);
}

ParcelPtr RemoteActors::open_message(int peer, const FrameHeader& header, Decoder& in) {
  const Actor* actor = actors_.find(header.channel);
  const ActorType* actor_type = actor != nullptr ? &actor->type() : nullptr;
  if (last_type_ == nullptr || last_type_->key != header.a || &last_type_->actor != actor_type) {
    last_type_ = MessageType::find(header.a, actor_type);
  }
  const MessageType* type = last_type_;
  if (type == nullptr) {
    refuse(peer, header,
           "its program never sends such a message, and so has no handler ready; "
           "build both ranks from the same source");
  } else if (type->schema != header.detail) {
    refuse(peer, header, "the two were built with different definitions of it or of its answer");
  } else if (actor != nullptr && actor_type != &type->actor &&
             *actor_type->info != *type->actor.info) {
    refuse(peer, header, "the ActorRef is another job's, and here refers to " + actor->name());
  } else {
    try {
      ParcelPtr message = type->message.decode(in);
      message->type = type;
      return message;
    } catch (...) {
      const Error error = to_error(std::current_exception());
      if (error.code() == Code::protocol) {
        refuse(peer, header, error.what());
      } else {  // Not the sender's fault, which will hear that this rank has failed.
        engine_.fail(std::make_exception_ptr(
            Error(error.code(), fmt::format("cannot take {} from rank {}: {}",
                                            name_of(*type->message.info), peer, error.what()))));
      }
    }
  }
  return nullptr;
}

ParcelPtr RemoteActors::open(int peer, const FrameHeader& header, Decoder& in) {
  if (header.kind == FrameKind::message) return open_message(peer, header, in);
  if (header.kind == FrameKind::failed_answer) return Box<Error>::decode(in);
  if (header.kind != FrameKind::answer) throw Error(Code::protocol, "it sent an unknown frame");
  PendingAsk* ask = actors_.asks().find(header.b);
  try {
    return ask != nullptr ? ask->type.answer.decode(in) : nullptr;
  } catch (...) {
    ask->settle(to_error(std::current_exception()));
    return nullptr;
  }
}

void RemoteActors::arrived(int peer, const FrameHeader& header, ParcelPtr value) {
  if (header.kind == FrameKind::message) {
    if (!value) return;
    value->remote_sender = peer;
    if (header.b != 0) value->reply_to = {peer, 0, header.b};
    return actors_.take_from_afar(header.channel, std::move(value));
  }
  if (header.detail != 0) take_credit({peer, header.channel}, header.detail);
  const ReplyTo asker{engine_.id, 0, header.b};
  if (header.kind == FrameKind::failed_answer) {
    actors_.answer_with_error(asker, unbox<Error>(*value));
  } else if (value) {
    actors_.answer(asker, std::move(value));
  }
}

void RemoteActors::on_frame(int peer, const Frame& frame) {
  const FrameHeader& header = frame.header;
  const Key key(peer, header.channel);
  switch (header.kind) {
    case FrameKind::mailbox_credit: return take_credit(key, header.detail);
    case FrameKind::unknown_message: return on_refusal(peer, frame);
    case FrameKind::actor_gone: return on_gone(peer, header);
    case FrameKind::slot_moved:
      if (header.a >= static_cast<std::uint64_t>(engine_.size)) {
        throw Error(Code::protocol, "it named a rank that does not exist");
      }
      return follow_slot(header.b, header.detail, static_cast<int>(header.a));
    default: return courier_.on_frame(peer, frame);
  }
}

void RemoteActors::on_lost(int peer, const Error& cause) {
  courier_.on_lost(peer);
  for (auto it = windows_.lower_bound({peer, 0});
       it != windows_.end() && it->first.first == peer;) {
    write_off(it->first, it->second);
    it->second.in_flight = 0;
    it->second.credit.wake_all();
    it = it->second.senders == 0 ? windows_.erase(it) : std::next(it);
  }
  actors_.asks().for_each([&](PendingAsk& ask) {
    if (ask.answerer == peer) ask.settle(cause);
  });
}

}  // namespace rondo::detail
