#pragma once
#include <rondo/collectives/communicator.hpp>
#include <rondo/collectives/detail/exchange.hpp>

#include <list>
#include <map>
#include <set>

namespace rondo::detail {

/// A group's tagged sends and receives.
///
/// A small message travels at once, as a *letter*, while the receiver has room set aside for its
/// sender. Any other is only *offered*. The receive that it matches *pulls* it, and its pieces go
/// straight to their place. So no message stands in the way of a later one, and memory is bounded.
///
/// A receive only *claims* a message until it returns. If it is given up, what has come of the
/// message is moved out of its buffer, and the message waits for the next receive.
class PostOffice final : private FrameSink {
 public:
  PostOffice(Engine& engine, const Group& group, Exchange& exchange);
  PostOffice(const PostOffice&) = delete;
  PostOffice& operator=(const PostOffice&) = delete;
  ~PostOffice() override;

  Task<> send(Buffer values, int to, int tag, Duration timeout);
  Task<Received> receive(Buffer place, int from, int tag, Duration timeout);

 private:
  /// What a letter or an offer says of its message. Ranks here are the job's.
  struct Envelope {
    int source;
    int tag;
    DataType type;
    std::uint32_t definition;
    std::uint64_t bytes;
    std::uint64_t offer;  ///< Zero for a letter.
  };
  struct Sending;
  struct Receiving;
  struct Message {
    bool is_whole() const noexcept { return filled == envelope.bytes; }
    bool operator<(const Message& other) const noexcept { return order < other.order; }

    Envelope envelope;
    std::uint64_t order = 0;  ///< Of arrival.
    Receiving* claimant = nullptr;
    std::byte* data = nullptr;  ///< The claimant's buffer, or `kept`. Null until bytes are due.
    std::vector<std::byte> kept;
    std::size_t filled = 0;
    bool is_pulled = false;
  };
  using Messages = std::list<Message>;
  struct Account {
    std::size_t lent = 0;  ///< Of the peer's room, to letters from here.
    std::size_t held = 0;  ///< Of the room here, by the peer's letters.
    std::size_t owed = 0;  ///< Of that, free again but not yet reported.
    /// Messages that are in the tally, and not written off.
    std::uint64_t sent = 0;
    std::uint64_t taken = 0;
  };

  int job_rank(int rank, const char* operation) const;
  FrameHeader header(FrameKind kind, std::uint64_t a, std::uint64_t b = 0) const;
  void post(int peer, const FrameHeader& header, Bytes payload = {});
  Task<> offer(Sending& sending, FrameHeader opening, const Buffer& values);
  Task<> send_in_pieces(Sending& sending, const Buffer& values);
  /// Until `ready()`, which `queue` announces.
  template <class Ready>
  Task<> wait_to_send(Sending& sending, WaitQueue& queue, Ready ready);
  void throw_if_hopeless(int peer) const;
  void throw_if_hopeless(const Receiving& receiving);
  /// Gives up a send that is partly on its way, for the exception that is being handled.
  void abandon(const std::string& what);
  std::string describe(const char* what, int peer, int tag) const;

  void arrive(const Envelope& envelope, Bytes body);
  Receiving* first_wanting(const Envelope& envelope) const;
  /// False if the two do not match, which revokes the group.
  bool claim(Receiving& receiving, Messages::iterator message);
  /// Moves a message's bytes to memory of its own.
  static void keep(Message& message);
  Received conclude(Receiving& receiving);
  void release(Receiving& receiving);
  void discard_unclaimed();
  void drop_broken(int peer);
  void count_taken(int peer);
  void write_off(int peer);
  void take_piece(int peer, std::uint64_t offer, Bytes piece);
  void on_frame(int peer, const Frame& frame) override;
  void on_lost(int peer, const Error& cause) override;
  void wake_everyone() noexcept;

  Engine& engine_;
  const Group& group_;
  Exchange& exchange_;
  const std::size_t room_;  // For each sender.
  std::map<int, Account> accounts_;
  Messages unclaimed_;  // In the order of arrival.
  Messages claimed_;
  List<Sending> sendings_;
  List<Receiving> unmatched_;
  std::set<int> known_losses_;  // Those that a receive has failed over.
  std::uint64_t arrivals_ = 0;
  std::uint64_t offers_ = 0;
};

}  // namespace rondo::detail
