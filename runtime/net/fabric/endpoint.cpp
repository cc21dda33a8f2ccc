#include <rondo/runtime/net/fabric/endpoint.hpp>
#include <rondo/runtime/net/keys.hpp>

#include <rdma/fi_cm.h>
#include <sys/mman.h>

#include <algorithm>

namespace rondo::detail {

FabricEndpoint::FabricEndpoint(FabricDomain& domain) : domain_(domain), queue_(domain) {
  fi_av_attr table{.type = domain.info->domain_attr->av_type};
  peers_ = open_object<fid_av>("make an address vector", [&](auto made) {
    return fi_av_open(domain.handle.get(), &table, made, nullptr);
  });
  endpoint_ = open_object<fid_ep>("open an endpoint", [&](auto made) {
    return fi_endpoint(domain.handle.get(), domain.info.get(), made, nullptr);
  });
  check_fabric(fi_ep_bind(handle(), &peers_->fid, 0), "bind an address vector");
  check_fabric(fi_ep_bind(handle(), queue_.handle(), FI_TRANSMIT | FI_RECV), "bind a queue");
  check_fabric(fi_enable(handle()), "enable an endpoint");
}

FabricEndpoint::~FabricEndpoint() {
  // Closing the endpoint first ends its operations while their memory is still registered. A
  // provider that binds registrations to it may insist on the other order.
  fid_ep* endpoint = endpoint_.release();
  const bool is_busy = fi_close(&endpoint->fid) == -FI_EBUSY;
  while (!registrations_.empty()) registrations_.pop_front().handle_.reset();
  if (is_busy) fi_close(&endpoint->fid);
}

FabricAddress FabricEndpoint::address() const {
  FabricAddress address{};
  std::size_t size = address.size() - 1;
  check_fabric(fi_getname(&endpoint_->fid, address.data(), &size), "give an endpoint's address");
  return address;
}

fi_addr_t FabricEndpoint::peer_at(FabricAddress address) {
  address.back() = '\0';
  if (const auto known = known_peers_.find(address); known != known_peers_.end())
    return known->second;
  fi_addr_t peer = FI_ADDR_NOTAVAIL;
  const int added = fi_av_insert(peers_.get(), address.data(), 1, &peer, 0, nullptr);
  check_fabric(added == 0 ? -FI_EADDRNOTAVAIL : added, "use a peer's address");
  return known_peers_[address] = peer;
}

std::unique_ptr<Registration> FabricEndpoint::register_memory(Bytes memory, std::uint64_t access) {
  // Where rondo picks the key, nobody can guess it.
  const std::size_t key_bytes =
      std::clamp<std::size_t>(domain_.info->domain_attr->mr_key_size, 1, 8);
  const std::uint64_t key = random_value<std::uint64_t>() >> (65 - 8 * key_bytes);
  auto made = std::make_unique<Registration>();
  made->handle_ = open_object<fid_mr>("register memory (see ulimit -l)", [&](auto handle) {
    return fi_mr_reg(domain_.handle.get(), memory.data(), memory.size(), access, 0, key, 0, handle,
                     nullptr);
  });
  if (domain_.demands(FI_MR_ENDPOINT)) {
    check_fabric(fi_mr_bind(made->handle_.get(), &endpoint_->fid, 0), "bind memory");
    check_fabric(fi_mr_enable(made->handle_.get()), "enable memory");
  }
  if (!domain_.demands(FI_MR_VIRT_ADDR)) {
    made->origin_ = reinterpret_cast<std::uintptr_t>(memory.data());
  }
  registrations_.push_back(*made);
  return made;
}

std::size_t Pages::size() { return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)); }

Pages::Pages(std::size_t bytes) {
  bytes = round_up(bytes, size());
  void* start = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw_errno("map memory for the fabric");
  bytes_ = {static_cast<std::byte*>(start), bytes};
}

Pages::~Pages() { ::munmap(bytes_.data(), bytes_.size()); }

void Pages::discard() const noexcept { ::madvise(bytes_.data(), bytes_.size(), MADV_DONTNEED); }

}  // namespace rondo::detail
