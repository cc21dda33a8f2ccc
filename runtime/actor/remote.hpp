#pragma once
#include <rondo/runtime/actor/courier.hpp>
#include <rondo/runtime/actor_options.hpp>

#include <array>
#include <map>

namespace rondo::detail {

class Actors;

/// The protocol between the actors of different ranks.
///
/// A sender starts with as many credits for a mailbox as that has places, and gets one back for
/// each message taken out. So whatever arrives has a place, and a full mailbox never holds up the
/// link.
class RemoteActors final : public FrameSink, private Courier::Recipient {
 public:
  RemoteActors(Actors& actors, Engine& engine);

  /// Waits for credit, and then until the message has left.
  Task<> send(Address to, ParcelPtr message);
  std::optional<Refusal> try_send(Address to, ParcelPtr& message);
  void answer(ReplyTo asker, ParcelPtr value);
  void answer_with_error(ReplyTo asker, const Error& error);

  /// Credits go back with the next answer to that rank, or at the end of the turn.
  void owe_credit(int peer, std::uint64_t actor);
  void pay_credits() {
    if (!owed_.empty()) pay_all();
  }
  /// Tells a sender that its message found no actor.
  void report_gone(std::uint64_t actor, const Parcel& message, bool was_accepted);
  /// The program gets this error for a message to `to`, and so learns if earlier tells are lost.
  void observe(Address to, const Error& error);
  void observe_stop(Address actor);
  std::vector<int> ranks_with_tells_in_flight() const;

  Task<> close(bool give_up);

 private:
  using Key = std::pair<int, std::uint64_t>;
  struct Window {
    std::uint32_t in_flight = 0;
    std::uint32_t senders = 0;  // Those that wait for credit, or have been woken by it.
    bool has_told = false;
    WaitQueue credit;
  };
  struct Owed {
    int peer;
    std::uint64_t actor;
    std::uint32_t count;
  };

  void on_frame(int peer, const Frame& frame) override;
  void on_lost(int peer, const Error& cause) override;
  ParcelPtr open(int peer, const FrameHeader& header, Decoder& in) override;
  void arrived(int peer, const FrameHeader& header, ParcelPtr value) override;
  void slot_left(ReplyTo slot, int peer) override;

  ParcelPtr open_message(int peer, const FrameHeader& header, Decoder& in);
  void refuse(int peer, const FrameHeader& header, const std::string& why);
  void on_refusal(int peer, const Frame& frame);
  void on_gone(int peer, const FrameHeader& header);
  /// Tells that are on their way to an actor that is known to have stopped count as never sent.
  void write_off(const Key& key, Window& window);
  void follow_slot(std::uint64_t request, std::uint32_t hops, int holder);

  bool known_gone(const Key& key) const noexcept { return gone_[key.second % gone_.size()] == key; }
  Window& window(const Key& key);
  std::uint64_t dispatch(Address to, Window& window, ParcelPtr message);
  void take_credit(const Key& key, std::uint64_t count);
  void retire_if_idle(const Key& key);
  void send_answer(FrameKind kind, ReplyTo asker, ParcelPtr value);
  void pay_all();

  Actors& actors_;
  Engine& engine_;
  Courier courier_;
  std::map<Key, Window> windows_;
  std::map<Key, Window>::node_type spare_window_;  // So that a warm ask does not allocate.
  std::vector<Owed> owed_;
  const MessageType* last_type_ = nullptr;
  std::array<Key, 64> gone_{};  // Some actors that are known to have stopped.
};

}  // namespace rondo::detail
