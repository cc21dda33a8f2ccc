#pragma once
#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/net/transfers.hpp>

#include <functional>
#include <map>

namespace rondo::detail {

/// Matches the messages that have come to a member with its receives, each in its order.
///
/// A receive only *claims* a message until it returns. If it is given up, what has come of the
/// message is moved out of its buffer, and the message waits for the next receive.
class Matcher {
 public:
  /// What the first frame of a message says. Ranks here are the job's.
  struct Header {
    int source;
    int tag;
    DataType type;
    std::uint32_t definition;
    std::uint64_t bytes;
    std::uint64_t transfer;  ///< Zero for an eager message, which is whole at once.
  };

  struct Message;
  /// It must be posted, and then taken or withdrawn.
  struct Receive {
    /// The rank that it waits for.
    int source() const { return message != nullptr ? message->header.source : peer; }

    Buffer place;
    int peer;
    int tag;
    const Fiber* fiber = Loop::current().fiber();
    std::uint64_t order = 0;
    Message* message = nullptr;
    WaitQueue changed;
  };

  struct Message {
    struct Body final : Transfers::Incoming {
      Body(Transfers& transfers, Message& message);
      void on_chunk() override;
      Message& message;
    };

    std::size_t filled() const noexcept;
    bool is_whole() const noexcept { return filled() == header.bytes; }

    Header header;
    std::uint64_t order = 0;
    Receive* claimant = nullptr;
    std::byte* data = nullptr;  ///< The claimant's buffer, or `kept`. Null until bytes are due.
    std::vector<std::byte> kept;
    std::optional<Body> body;  ///< Of a rendezvous, once it has been pulled.
  };

  /// `on_mismatch` is for a message that does not suit its receive, and must lead to `close`.
  /// `on_discard` hears the source of each message that `close` makes it drop.
  Matcher(Transfers& transfers, std::function<void(const Header&, const Buffer&)> on_mismatch,
          std::function<void(int source)> on_discard)
      : transfers_(transfers),
        on_mismatch_(std::move(on_mismatch)),
        on_discard_(std::move(on_discard)) {}

  void arrive(const Header& header, Bytes eager_body);
  void post(Receive& receive);
  /// For a receive whose message is whole.
  Header take(Receive& receive);
  /// `source_is_gone` is about the message that it has claimed, if any.
  void withdraw(Receive& receive, bool source_is_gone);

  /// A message that will never be whole takes the later ones of its tag with it, as none may
  /// overtake.
  void drop_broken(int source);
  /// Drops the messages that nobody has claimed, now and from now on.
  void close();
  void wake_all() noexcept;

 private:
  using Key = std::tuple<int, int, std::uint64_t>;  // The tag, a rank or `any_rank`, and the order.

  static Key key_of(const Message& message) {
    return {message.header.tag, message.header.source, message.order};
  }
  static Key key_of(const Receive& receive) { return {receive.tag, receive.peer, receive.order}; }
  void set_unclaimed(Message& message, bool is_unclaimed);
  void unclaim(Message& message);
  Receive* first_wanting(const Header& header) const;
  void find_message(Receive& receive);
  /// False if the two do not match, after which the message is gone.
  bool claim(Receive& receive, Message& message);
  bool shares_place(const Buffer& place);
  /// Moves a message's bytes to memory of its own.
  static void keep(Message& message);

  Transfers& transfers_;
  std::function<void(const Header&, const Buffer&)> on_mismatch_;
  std::function<void(int)> on_discard_;
  std::map<std::uint64_t, Message> messages_;  // By their order.
  std::map<Key, Message*> unclaimed_;          // Each under its source, and under `any_rank`.
  std::map<Key, Message*> claimed_;
  std::map<std::pair<const std::byte*, std::uint64_t>, Message*> by_place_;  // Of the claimant.
  std::size_t longest_place_ = 0;
  std::map<Key, Receive*> unmatched_;
  std::uint64_t orders_ = 0;
  bool is_closed_ = false;
};

}  // namespace rondo::detail
