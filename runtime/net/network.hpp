#pragma once
#include <rondo/runtime/net/departure.hpp>
#include <rondo/runtime/net/surveys.hpp>
#include <rondo/runtime/net/transfers.hpp>

namespace rondo::detail {

/// A rank's network layer: holds its parts, and wires them together.
class Network final : private Router::Owner {
 public:
  explicit Network(Engine& engine);
  static Network& current() { return *Loop::current().engine().network; }

  /// A rank that is alone does without.
  void open(Platform& platform, JobAccess access);
  /// After `open`: returns once this rank's death would be seen.
  Task<> join(Duration limit) { return connector_->join_overlay(limit); }
  /// Returns once the others can learn how this rank ended, and all that it sent is on its way.
  Task<> leave();
  /// Drops every link, as a crash would.
  void sever();
  /// Must be awaited before destruction. It never throws.
  Task<> close();

  /// Why `peer` is gone, or null.
  const Error* lost(int peer) const override { return membership.lost(peer); }
  bool is_dialling() const noexcept { return connector_ && connector_->is_busy(); }
  /// An error if this rank has not taken all that it, or one that has finished, sent to it.
  std::optional<Error> untaken() const;

  // Memory within a node. Each `peer` must have a link that shares memory, unless it is gone.

  std::shared_ptr<SharedMemory> make_memory(std::size_t bytes) {
    return connector_->links().make_memory(bytes);
  }
  void share(int peer, const std::shared_ptr<SharedMemory>& memory) const {
    if (Link* link = router.link(peer)) link->share(memory);
  }
  Task<std::shared_ptr<SharedMemory>> take(int peer, std::uint64_t id) const;
  /// Wakes those of `peers` that sleep, to look at the flags that this rank has raised. A
  /// `full_fence` must come between the two.
  void wake(std::span<const int> peers) const;

  PeerTable peers;
  PeerMap<DeliveryCounter> deliveries;  ///< Also for this rank itself.
  Router router;
  Channels channels;
  Transfers transfers;
  Membership membership;
  Surveys surveys;
  Admissions admissions;

 private:
  void dial(int peer) override { connector_->dial(peer); }
  void link_ended(int peer, const std::string& how) override { connector_->link_ended(peer, how); }

  Engine& engine_;
  std::optional<Connector> connector_;
  std::optional<Departure> departure_;
};

}  // namespace rondo::detail
