#pragma once
#include <rondo/runtime/base/bytes.hpp>
#include <rondo/runtime/base/list.hpp>
#include <rondo/runtime/net/fabric/queue.hpp>

#include <rdma/fi_endpoint.h>

#include <array>
#include <map>

namespace rondo::detail {

/// The bytes of a provider's address, with zeros after them.
using FabricAddress = std::array<char, 256>;

/// Where a peer finds registered memory.
struct RemoteMemory {
  std::uint64_t address = 0;
  std::uint64_t key = 0;
};

/// Memory that an endpoint may use. It closes with its endpoint at the latest.
class Registration : public Listed<> {
 public:
  bool is_open() const noexcept { return handle_ != nullptr; }
  void* descriptor() const { return fi_mr_desc(handle_.get()); }
  RemoteMemory remote(const std::byte* inside) const {
    return {reinterpret_cast<std::uintptr_t>(inside) - origin_, fi_mr_key(handle_.get())};
  }

 private:
  friend class FabricEndpoint;
  FabricOwned<fid_mr> handle_;
  std::uintptr_t origin_ = 0;  // What peers count from.
};

/// A reliable datagram endpoint. Once it is destroyed, the provider touches none of its memory.
class FabricEndpoint {
 public:
  explicit FabricEndpoint(FabricDomain& domain);
  FabricEndpoint(const FabricEndpoint&) = delete;
  FabricEndpoint& operator=(const FabricEndpoint&) = delete;
  ~FabricEndpoint();

  fid_ep* handle() const noexcept { return endpoint_.get(); }
  FabricQueue& queue() noexcept { return queue_; }
  FabricAddress address() const;
  /// What this endpoint calls the one at that address.
  fi_addr_t peer_at(FabricAddress address);
  /// Throws `Code::system` if the provider refuses.
  std::unique_ptr<Registration> register_memory(Bytes memory, std::uint64_t access);

 private:
  FabricDomain& domain_;
  FabricQueue queue_;
  FabricOwned<fid_av> peers_;  // EFA lets no two endpoints share one before libfabric 2.1.
  std::map<FabricAddress, fi_addr_t> known_peers_;
  FabricOwned<fid_ep> endpoint_;
  List<Registration> registrations_;
};

/// Whole pages, as a provider may keep registered ones from a child process. They take memory only
/// as they are touched.
class Pages {
 public:
  static std::size_t size();

  explicit Pages(std::size_t bytes);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  MutableBytes bytes() const noexcept { return bytes_; }
  /// Gives the memory back, and keeps the addresses.
  void discard() const noexcept;

 private:
  MutableBytes bytes_;
};

}  // namespace rondo::detail
