#pragma once
#include <rondo/runtime/actor/calls.hpp>

#include <utility>

namespace rondo {

/// The right to answer one ask. A handler that takes it, as `handle(Message, Reply<T>)`, may keep
/// it and answer later, or put it in a message for another actor on any rank. If it is destroyed
/// unanswered, the ask fails. After a `tell` nobody is asking, and answering does nothing.
template <class T = void>
class Reply {
 public:
  Reply() = default;
  Reply(Reply&& other) noexcept : slot_(std::exchange(other.slot_, {})) {
    if (slot_) detail::count_move(slot_);
  }
  Reply& operator=(Reply&& other) noexcept {
    Reply old(std::move(other));
    std::swap(slot_, old.slot_);
    if (slot_) detail::count_move(slot_);
    return *this;
  }
  ~Reply() {
    if (slot_) detail::drop_slot(slot_);
  }

  /// Whether an answer is still owed.
  explicit operator bool() const noexcept { return static_cast<bool>(slot_); }

  /// Answers with a T made of `args`. It never waits.
  template <class... Args>
  void send(Args&&... args) {
    detail::refuse_owning_temporaries<Args...>();
    if (!slot_) return;
    detail::EnvelopePtr value =
        detail::box<detail::Value<T>>(detail::pass(std::forward<Args>(args))...);
    detail::answer(std::exchange(slot_, {}), std::move(value));
  }
  /// Makes the ask throw `error`.
  void fail(const Error& error) {
    if (slot_) detail::answer_with_error(std::exchange(slot_, {}), error);
  }

 private:
  friend detail::Codec<Reply>;
  explicit Reply(detail::ReplyTo slot) noexcept : slot_(slot) {}
  mutable detail::ReplyTo slot_;  // Emptied when a message that holds it has left the rank.
};

template <class T>
struct detail::Codec<Reply<T>> {
  using Parts = Types<Value<T>>;
  static constexpr char kKind = 'r';

  static Reply<T> make(ReplyTo slot) noexcept { return Reply<T>(slot); }
  static ReplyTo take(Reply<T>& reply) noexcept { return std::exchange(reply.slot_, {}); }
  static void encode(Encoder& out, const Reply<T>& reply) {
    detail::encode(out, ReplyTo{reply.slot_.rank, reply.slot_.hops + 1, reply.slot_.request});
    if (reply) out.reply_slots.push_back(&reply.slot_);
  }
  static Reply<T> decode(Decoder& in) { return make(detail::decode<ReplyTo>(in)); }
};

}  // namespace rondo
