#pragma once
#include <rondo/runtime/actor/envelope.hpp>
#include <rondo/runtime/task/wait.hpp>

namespace rondo::detail {

/// An actor's queue. It bounds the messages of its own rank, in number and in bytes; those of other
/// ranks are bounded by their senders' credit.
class Mailbox {
 public:
  /// A sender's wait for room. The mailbox takes the message itself, so nobody can jump the queue.
  /// If the message is still there afterwards, the mailbox has closed.
  class Room final : public Wait {
   public:
    Room(Mailbox& mailbox, EnvelopePtr& message, const Fiber& actor)
        : Wait(&mailbox.senders_, OnCancel::fail), message_(message), actor_(actor) {}
    std::string describe() const override { return "room in the mailbox of " + actor_.name(); }
    std::vector<const Fiber*> blockers() const override { return {&actor_}; }

   private:
    friend Mailbox;
    EnvelopePtr& message_;
    const Fiber& actor_;
  };

  /// For the messages of this rank, and as much again for those of all others together.
  static constexpr std::uint64_t kMostBytes = std::uint64_t{256} << 20U;

  explicit Mailbox(std::uint32_t size) noexcept : size_(size) {}

  std::uint32_t size() const noexcept { return size_; }
  bool empty() const noexcept { return first_ == nullptr; }
  /// The others follow by `next`.
  Envelope* front() const noexcept { return first_; }
  bool full() const noexcept { return local_ >= size_ || local_bytes_ >= kMostBytes; }
  bool has_place() const noexcept { return local_ < size_; }

  void push(EnvelopePtr message) noexcept {
    Envelope* envelope = message.release();
    if (envelope->remote_sender < 0) {
      ++local_;
      local_bytes_ += std::min(envelope->bytes, kMostBytes);
    }
    (first_ == nullptr ? first_ : last_->next) = envelope;
    last_ = envelope;
  }

  EnvelopePtr pop() noexcept {
    EnvelopePtr message(std::exchange(first_, first_->next));
    if (message->remote_sender < 0) {
      --local_;
      local_bytes_ -= std::min(message->bytes, kMostBytes);
      while (!senders_.empty() && !full()) {
        auto& sender = static_cast<Room&>(senders_.front());
        push(std::move(sender.message_));
        sender.wake();
      }
    }
    return message;
  }

  void turn_senders_away() noexcept {
    while (!senders_.empty()) senders_.front().wake();
  }

 private:
  Envelope* first_ = nullptr;
  Envelope* last_ = nullptr;
  List<Wait> senders_;
  std::uint32_t local_ = 0;
  std::uint32_t size_;
  std::uint32_t local_bytes_ = 0;
};

}  // namespace rondo::detail
