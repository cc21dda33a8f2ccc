#pragma once
#include <rondo/runtime/actor/parcel.hpp>
#include <rondo/runtime/detail/wait.hpp>

namespace rondo::detail {

/// An actor's queue. It bounds the messages of its own rank; those of other ranks are bounded by
/// their senders' credit.
class Mailbox {
 public:
  /// A sender's wait for room. The mailbox takes the message itself, so nobody can jump the queue.
  /// If the message is still there afterwards, the mailbox has closed.
  class Room final : public Wait {
   public:
    Room(Mailbox& mailbox, ParcelPtr& message, const Fiber& actor)
        : Wait(&mailbox.senders_, OnCancel::fail), message_(message), actor_(actor) {}
    std::string describe() const override { return "room in the mailbox of " + actor_.name(); }
    std::vector<const Fiber*> blockers() const override { return {&actor_}; }

   private:
    friend Mailbox;
    ParcelPtr& message_;
    const Fiber& actor_;
  };

  explicit Mailbox(std::uint32_t size) noexcept : size_(size) {}

  std::uint32_t size() const noexcept { return size_; }
  bool empty() const noexcept { return first_ == nullptr; }
  /// The others follow by `next`.
  Parcel* front() const noexcept { return first_; }
  bool full() const noexcept { return local_ >= size_; }

  void push(ParcelPtr message) noexcept {
    Parcel* parcel = message.release();
    if (parcel->remote_sender < 0) ++local_;
    (first_ == nullptr ? first_ : last_->next) = parcel;
    last_ = parcel;
  }

  ParcelPtr pop() noexcept {
    ParcelPtr message(std::exchange(first_, first_->next));
    if (message->remote_sender < 0) {
      --local_;
      if (!senders_.empty()) {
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
  Parcel* first_ = nullptr;
  Parcel* last_ = nullptr;
  std::uint32_t local_ = 0;
  std::uint32_t size_;
  List<Wait> senders_;
};

}  // namespace rondo::detail
