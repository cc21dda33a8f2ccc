#pragma once
#include <rondo/collectives/communicator.hpp>
#include <rondo/collectives/detail/exchange.hpp>

#include <list>
#include <map>

namespace rondo::detail {

/// A group's tagged sends and receives.
///
/// A small message travels at once, as a *letter*, while the receiver has room set aside for its
/// sender. Any other is only *offered*. The receive that it matches *pulls* it, and its pieces go
/// straight to their place. So no message stands in the way of a later one, and memory is bounded.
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
    std::uint64_t bytes;
    std::uint64_t offer;  ///< Zero for a letter.
  };
  struct Unclaimed {
    Envelope envelope;
    std::vector<std::byte> body;
  };
  struct Account {
    std::size_t lent = 0;  ///< Of the peer's room, to letters from here.
    std::size_t held = 0;  ///< Of the room here, by the peer's letters.
    std::size_t owed = 0;  ///< Of that, free again but not yet reported.
  };
  struct Sending;
  struct Receiving;

  int job_rank(int rank, const char* operation) const;
  FrameHeader header(FrameKind kind, std::uint64_t a, std::uint64_t b = 0) const;
  void post(int peer, const FrameHeader& header, Bytes payload = {});
  Task<> send_in_pieces(Sending& sending, const Buffer& values);
  /// Until `ready()`, which `queue` announces.
  template <class Ready>
  Task<> wait_to_send(Sending& sending, WaitQueue& queue, Ready ready);
  void throw_if_hopeless(int peer) const;
  /// Gives up a message that is partly on its way, for the exception that is being handled.
  void abandon(const std::string& what);
  std::string describe(const char* what, int peer, int tag) const;

  void arrive(const Envelope& envelope, Bytes body);
  void match(Receiving& receiving, const Envelope& envelope, Bytes body);
  void take_piece(int peer, std::uint64_t offer, Bytes piece);
  void on_frame(int peer, const Frame& frame) override;
  void on_lost(int peer, const Error& cause) override;
  void wake_everyone() noexcept;

  Engine& engine_;
  const Group& group_;
  Exchange& exchange_;
  const std::size_t room_;  // For each sender.
  std::map<int, Account> accounts_;
  std::list<Unclaimed> unclaimed_;
  List<Sending> sendings_;
  List<Receiving> unmatched_;
  List<Receiving> arriving_;
  std::uint64_t offers_ = 0;
};

}  // namespace rondo::detail
