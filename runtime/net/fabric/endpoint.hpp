#pragma once
#include <rondo/runtime/net/fabric/fabric.hpp>
#include <rondo/runtime/net/fabric/library.hpp>
#include <rondo/runtime/net/fabric/wakeup.hpp>
#include <rondo/runtime/task/loop.hpp>

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <array>
#include <cstdlib>
#include <list>
#include <optional>

namespace rondo::detail {

/// One send or receive. Its address is the context that its completion gives back.
struct FabricOperation {
  fi_context2 scratch{};  ///< The provider's until the operation is done.
  bool done = false;
  int error = 0;
  std::size_t bytes = 0;
};

/// All that the provider may touch on one link's behalf. A send to a dead peer may never complete,
/// so this outlives the link, until the endpoint has closed.
struct FabricRegion {
  static constexpr std::size_t kDeepest = 16;
  struct Free {
    void operator()(std::byte* block) const { std::free(block); }
  };

  std::unique_ptr<std::byte, Free> memory;
  FabricOwned<fid_mr> registration;
  std::array<FabricOperation, kDeepest> sends;
  std::array<FabricOperation, kDeepest> receives;
};

/// The bytes of a provider's address, with zeros after them.
using FabricAddress = std::array<char, 256>;

/// A reliable datagram endpoint and its completion queue, for links to that many peers.
class FabricEndpoint {
 public:
  FabricEndpoint(Reactor& reactor, const fi_info& offer, int peers);
  FabricEndpoint(const FabricEndpoint&) = delete;
  FabricEndpoint& operator=(const FabricEndpoint&) = delete;
  ~FabricEndpoint();

  fid_ep* handle() const noexcept { return endpoint_.get(); }
  const char* provider() const noexcept { return info_->fabric_attr->prov_name; }
  FabricAddress address() const;
  fi_addr_t add_peer(const FabricAddress& address);
  /// A tag for what `peer` sends here. It is no other peer's, and all the bits that
  /// this leaves are random, so that only those who are told it can reach the link.
  std::uint64_t tag_for(int peer) const;
  FabricRegion& make_region(std::size_t bytes);

  std::size_t message_bytes() const noexcept { return message_bytes_; }
  /// How many sends, and how many receives, one link may have posted. With every link at that
  /// limit the provider's queues still have room, so a slow peer holds up no other. A power of two.
  std::size_t depth() const noexcept { return depth_; }

  bool sleeps_when_idle() const noexcept { return wakeup_.has_value(); }

  /// Drives the provider, and marks the operations that are done.
  void progress();
  /// Changes with each `progress`.
  std::uint64_t round() const noexcept { return round_; }

  /// As the calls of Link with these names.
  bool prepare_sleep();
  void end_sleep() noexcept { prepared_ = false; }
  /// Ends the coming sleep after a pause that grows for as long as nothing completes.
  void wake_soon();

 private:
  class Alarm final : public Timer {
   public:
    Alarm() : Timer(Kind::watchdog) {}

   private:
    void fire() override {}  // A rank that wakes polls its links.
  };

  void open_queue(Reactor& reactor, std::size_t entries);
  /// Waits that long for a completion, and says whether there was one.
  bool read_queue(int milliseconds);
  void take_error();
  Duration quiet_time();

  FabricOwned<fi_info> info_;
  FabricOwned<fid_fabric> fabric_;
  FabricOwned<fid_domain> domain_;
  FabricOwned<fid_av> peers_;
  FabricOwned<fid_cq> queue_;
  std::list<FabricRegion> regions_;
  FabricOwned<fid_ep> endpoint_;
  std::optional<FabricWakeup> wakeup_;  // Empty where the provider has no wait object.
  Alarm alarm_;
  std::size_t message_bytes_;
  std::size_t depth_;
  int rank_bits_;
  std::uint64_t round_ = 0;
  std::optional<Duration> quiet_since_;
  bool prepared_ = false;
};

}  // namespace rondo::detail
