#pragma once
#include <rondo/runtime/actor/actors.hpp>
#include <rondo/runtime/actor/value_stream.hpp>
#include <rondo/runtime/actor_options.hpp>
#include <rondo/runtime/net/credit_window.hpp>

#include <array>
#include <map>

namespace rondo::detail {

/// The protocol between the actors of different ranks.
///
/// A sender has a credit window at each mailbox, with as many messages as that has places, and with
/// its share of the mailbox's bytes.
class RemoteActors final : private Actors::Remote,
                           private FrameSink,
                           private ValueStream::Recipient {
 public:
  // The kinds of frame that carry a value. A header's channel is an actor's id.
  struct Message {
    static constexpr auto kKind = frame_kind(Protocol::actors, 1);
    std::uint64_t key;
    std::uint64_t request;  ///< 0 for a tell.
    std::uint32_t schema;
  };
  /// It may also return credit.
  struct Answer {
    static constexpr auto kKind = frame_kind(Protocol::actors, 2);
    static constexpr auto kFailedKind = frame_kind(Protocol::actors, 3);
    std::uint64_t request;
    std::uint64_t bytes;
    std::uint32_t messages;
  };

  RemoteActors(Actors& actors, Network& network);
  static RemoteActors& of(const Actors& actors) {
    return static_cast<RemoteActors&>(*actors.remote);
  }

  void share_mailboxes_among(int ranks);

  /// Waits for credit, and then until the message has left.
  Task<> send(Address to, EnvelopePtr message);
  std::optional<Refusal> try_send(Address to, EnvelopePtr& message);

  /// Credits go back with the next answer to that rank, or at the end of the turn.
  void pay_credits() {
    if (!owed_.empty()) pay_all();
  }
  /// The program gets this error for a message to `to`, and so learns if earlier tells are lost.
  void observe(Address to, const Error& error);
  void observe_stop(Address actor);
  std::vector<int> ranks_with_tells_in_flight() const;

  Task<> close(bool give_up);

 private:
  using Key = std::pair<int, std::uint64_t>;
  struct Sender : Listed<> {
    WaitQueue turn;
  };
  struct Window {
    void wake_first() noexcept {
      if (!senders.empty()) senders.front().turn.wake_all();
    }

    CreditWindow in_flight;
    List<Sender> senders;  // Each keeps its place until it has sent, however often it is woken.
    bool has_told = false;
  };
  struct Owed {
    int peer;
    std::uint64_t actor;
    Credit credit;
  };

  void answer(ReplyTo asker, EnvelopePtr value) override;
  void answer_with_error(ReplyTo asker, const Error& error) override;
  void owe_credit(int peer, std::uint64_t actor, std::uint64_t bytes) override;
  void report_gone(std::uint64_t actor, const Envelope& message, bool was_accepted) override;

  void on_frame(int peer, const Frame& frame) override;
  void on_lost(int peer, const Error& cause) override;
  void forget(const RankSet& ranks) override { values_.forget(ranks); }
  EnvelopePtr open(int peer, const FrameHeader& header, Decoder& in) override;
  void arrived(int peer, const FrameHeader& header, EnvelopePtr value,
               std::uint64_t bytes) override;
  void slot_left(ReplyTo slot, int peer) override;

  EnvelopePtr open_message(int peer, const FrameHeader& header, Decoder& in);
  void refuse(int peer, const FrameHeader& header, const std::string& why);
  void on_refusal(int peer, const Frame& frame);
  void on_gone(int peer, const FrameHeader& header);
  /// Tells that are on their way to an actor that is known to have stopped count as never sent.
  void write_off(const Key& key, Window& window);
  void follow_slot(std::uint64_t request, std::uint32_t hops, int holder);

  bool known_gone(const Key& key) const noexcept { return gone_[key.second % gone_.size()] == key; }
  /// Whether one more message fits, so long as the bytes are not used up.
  bool has_room(const Window& window, Address to) const noexcept {
    return window.in_flight.fits({1, 1}, {to.mailbox, window_bytes_});
  }
  Window& window(const Key& key);
  std::uint64_t dispatch(Address to, Window& window, EnvelopePtr message);
  void take_credit(const Key& key, Credit credit);
  void retire_if_idle(const Key& key);
  void send_answer(std::uint8_t kind, ReplyTo asker, EnvelopePtr value);
  void pay_all();

  Actors& actors_;
  Engine& engine_;
  Network& network_;
  ValueStream values_;
  std::uint64_t window_bytes_ = kLargestPayload;
  std::map<Key, Window> windows_;
  std::map<Key, Window>::node_type spare_window_;  // So that a warm ask does not allocate.
  std::vector<Owed> owed_;
  const MessageType* last_type_ = nullptr;
  std::array<Key, 64> gone_{};  // Some actors that are known to have stopped.
};

}  // namespace rondo::detail
