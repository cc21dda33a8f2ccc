#pragma once
#include <rondo/collectives/group/call_checker.hpp>
#include <rondo/collectives/p2p/matcher.hpp>
#include <rondo/runtime/net/credit_window.hpp>

#include <set>

namespace rondo::detail {

/// A group's tagged sends and receives.
///
/// A small message is *eager*: it travels at once, while its sender has credit. Any other is a
/// *rendezvous*: only its header travels, and the receive that matches it pulls the rest. So no
/// message stands in the way of a later one, and memory is bounded.
class PointToPoint final : private ChannelHandler {
 public:
  PointToPoint(Engine& engine, const Group& group, const CallChecker& calls,
               Revocation& revocation);
  PointToPoint(const PointToPoint&) = delete;
  PointToPoint& operator=(const PointToPoint&) = delete;
  ~PointToPoint() override { network_.channels.detach(channel_); }

  /// Takes the frames that have come so far.
  void attach() { network_.channels.attach(channel_, *this); }

  Task<> send(Buffer values, int to, int tag, Duration timeout);
  Task<Received> receive(Buffer place, int from, int tag, Duration timeout);

 private:
  struct Send;
  struct Account {
    CreditWindow out;
    CreditWindow in;
    Credit owed;  ///< Of `in`, free again but not yet reported.
    /// Messages that are in the DeliveryCounter, and not written off.
    std::uint64_t sent = 0;
    std::uint64_t taken = 0;
  };

  int job_rank(int rank, const char* operation) const;
  void post(int peer, const FrameHeader& header, Bytes payload = {});
  std::string describe(const char* what, int peer, int tag) const;

  Task<> send_by_rendezvous(Send& send, FrameHeader header, const Buffer& values);
  /// Until `obstacle()`, which gives the queue to wait in, gives null.
  template <class Obstacle>
  Task<> wait_to_send(const Send& send, Obstacle obstacle);
  /// Makes sure that a receive will hear of it if it can never end, and throws if that is so.
  void check_prospects(const Matcher::Receive& receive);
  Received conclude(Matcher::Receive& receive);
  void revoke_over(const Matcher::Header& message, const Buffer& place);
  void count_taken(int peer);
  void write_off(int peer);
  void wake_everyone() noexcept;

  void on_frame(int peer, const Frame& frame) override;
  void on_lost(int peer, const Error& cause) override;

  Engine& engine_;
  Network& network_;
  const Group& group_;
  const CallChecker& calls_;
  Revocation& revocation_;
  const std::uint64_t channel_;
  const Credit window_;  // For each sender.
  PeerMap<Account> accounts_;
  Matcher matcher_;
  List<Send> sends_;            // By rendezvous.
  std::set<int> known_losses_;  // Those that a receive has failed over.
};

}  // namespace rondo::detail
