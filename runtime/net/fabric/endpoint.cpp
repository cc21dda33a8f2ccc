#include <rondo/runtime/net/fabric/endpoint.hpp>
#include <rondo/runtime/net/fabric/provider.hpp>
#include <rondo/runtime/task/log.hpp>

#include <fmt/core.h>
#include <rdma/fi_cm.h>
#include <sodium/randombytes.h>

#include <algorithm>
#include <bit>

namespace rondo::detail {
namespace {

/// Has `open` fill in a pointer, and owns what it made.
template <class Object>
FabricOwned<Object> open_object(const char* what, auto open) {
  Object* object = nullptr;
  check_fabric(open(&object), what);
  return FabricOwned<Object>(object);
}

std::size_t message_bytes_for(const fi_info& info) {
  // Up to this, ofi_rxm sends a message without waiting for its receiver.
  constexpr std::size_t kEager = 16 * std::size_t{1024};
  return std::min(kEager, info.ep_attr->max_msg_size);
}

std::size_t depth_for(const fi_info& info, std::size_t peers) {
  const std::size_t entries = std::min(info.tx_attr->size, info.rx_attr->size);
  if (entries < peers) {
    throw Error(Code::invalid_argument,
                fmt::format("the queues of the provider {} hold {} operations, but a rank needs "
                            "one for each of its {} peers; see that provider's size settings",
                            info.fabric_attr->prov_name, entries, peers));
  }
  return std::bit_floor(std::min(FabricRegion::kDeepest, entries / peers));
}

}  // namespace

FabricEndpoint::FabricEndpoint(Reactor& reactor, const fi_info& offer, int peers)
    : info_(copy_of_info(&offer)),
      message_bytes_(message_bytes_for(*info_)),
      depth_(depth_for(*info_, peers)),
      rank_bits_(static_cast<int>(std::bit_width(static_cast<unsigned>(peers)))) {
  fabric_ = open_object<fid_fabric>("open the fabric", [&](auto made) {
    return libfabric().fabric(info_->fabric_attr, made, nullptr);
  });
  domain_ = open_object<fid_domain>("open a domain", [&](auto made) {
    return fi_domain(fabric_.get(), info_.get(), made, nullptr);
  });
  fi_av_attr table{.type = info_->domain_attr->av_type, .count = peers + std::size_t{1}};
  peers_ = open_object<fid_av>("make an address vector", [&](auto made) {
    return fi_av_open(domain_.get(), &table, made, nullptr);
  });
  open_queue(reactor, 2 * depth_ * peers);
  endpoint_ = open_object<fid_ep>("open an endpoint", [&](auto made) {
    return fi_endpoint(domain_.get(), info_.get(), made, nullptr);
  });
  check_fabric(fi_ep_bind(handle(), &peers_->fid, 0), "bind an address vector");
  check_fabric(fi_ep_bind(handle(), &queue_->fid, FI_TRANSMIT | FI_RECV), "bind a queue");
  check_fabric(fi_enable(handle()), "enable an endpoint");
}

FabricEndpoint::~FabricEndpoint() {
  wakeup_.reset();
  // Closing the endpoint first ends its operations while their memory is still registered. A
  // provider that binds registrations to it may insist on the other order.
  fid_ep* endpoint = endpoint_.release();
  if (fi_close(&endpoint->fid) != -FI_EBUSY) return;
  for (FabricRegion& region : regions_) region.registration.reset();
  fi_close(&endpoint->fid);
}

void FabricEndpoint::open_queue(Reactor& reactor, std::size_t entries) {
  fi_cq_attr wanted{.size = entries, .format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD};
  const auto open = [&](fid_cq** made) {
    if (fi_cq_open(domain_.get(), &wanted, made, nullptr) == 0) return 0;
    wanted.wait_obj = FI_WAIT_NONE;
    return fi_cq_open(domain_.get(), &wanted, made, nullptr);
  };
  queue_ = open_object<fid_cq>("open a completion queue", open);
  int descriptor = -1;
  if (wanted.wait_obj == FI_WAIT_FD && fi_control(&queue_->fid, FI_GETWAIT, &descriptor) == 0) {
    wakeup_.emplace(reactor, descriptor);
  }
}

FabricAddress FabricEndpoint::address() const {
  FabricAddress address{};
  std::size_t size = address.size() - 1;
  check_fabric(fi_getname(&endpoint_->fid, address.data(), &size), "give an endpoint's address");
  return address;
}

fi_addr_t FabricEndpoint::add_peer(const FabricAddress& address) {
  fi_addr_t peer = FI_ADDR_NOTAVAIL;
  const int added = fi_av_insert(peers_.get(), address.data(), 1, &peer, 0, nullptr);
  check_fabric(added == 0 ? -FI_EADDRNOTAVAIL : added, "use a peer's address");
  return peer;
}

std::uint64_t FabricEndpoint::tag_for(int peer) const {
  std::uint64_t random = 0;
  randombytes_buf(&random, sizeof random);
  // The format's leading zeros are bits that the provider lacks. Some use the top one themselves.
  const std::uint64_t format = info_->ep_attr->mem_tag_format;
  const int lacking = format == 0 ? 1 : std::max(1, std::countl_zero(format));
  return (random << rank_bits_ | static_cast<std::uint64_t>(peer)) & (~std::uint64_t{0} >> lacking);
}

FabricRegion& FabricEndpoint::make_region(std::size_t bytes) {
  // Whole pages, as a provider may keep registered ones from a child process.
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  bytes = round_up(bytes, page);
  FabricRegion& region = regions_.emplace_back();
  region.memory.reset(static_cast<std::byte*>(std::aligned_alloc(page, bytes)));
  if (!region.memory) throw std::bad_alloc();
  region.registration = open_object<fid_mr>("register memory (see ulimit -l)", [&](auto made) {
    return fi_mr_reg(domain_.get(), region.memory.get(), bytes, FI_SEND | FI_RECV, 0,
                     regions_.size(), 0, made, nullptr);
  });
  if ((info_->domain_attr->mr_mode & FI_MR_ENDPOINT) != 0) {
    check_fabric(fi_mr_bind(region.registration.get(), &endpoint_->fid, 0), "bind memory");
    check_fabric(fi_mr_enable(region.registration.get()), "enable memory");
  }
  return region;
}

void FabricEndpoint::progress() {
  ++round_;
  read_queue(0);
}

bool FabricEndpoint::read_queue(int milliseconds) {
  std::array<fi_cq_msg_entry, 2 * FabricRegion::kDeepest> entries;
  const auto count = milliseconds == 0 ? fi_cq_read(queue_.get(), entries.data(), entries.size())
                                       : fi_cq_sread(queue_.get(), entries.data(), entries.size(),
                                                     nullptr, milliseconds);
  if (count == -FI_EAGAIN || count == 0 || count == -FI_ETIMEDOUT || count == -FI_EINTR) {
    return false;
  }
  quiet_since_.reset();
  if (count == -FI_EAVAIL) {
    take_error();
    return true;
  }
  check_fabric(count, "read its completion queue");
  for (const fi_cq_msg_entry& entry : std::span(entries).first(count)) {
    auto& operation = *static_cast<FabricOperation*>(entry.op_context);
    operation.done = true;
    if ((entry.flags & FI_RECV) != 0) operation.bytes = entry.len;
  }
  return true;
}

void FabricEndpoint::take_error() {
  fi_cq_err_entry entry{};
  const auto count = fi_cq_readerr(queue_.get(), &entry, 0);
  if (count == -FI_EAGAIN) return;
  check_fabric(count, "read an error from its completion queue");
  log(Level::info, [&] {
    return fmt::format("{} reports an error: {} (its own code is {})", provider(),
                       libfabric().strerror(std::abs(entry.err)), entry.prov_errno);
  });
  // An error in the provider's own traffic belongs to no operation.
  if (auto* operation = static_cast<FabricOperation*>(entry.op_context)) {
    operation->done = true;
    operation->error = entry.err == 0 ? FI_EOTHER : std::abs(entry.err);
  }
}

bool FabricEndpoint::prepare_sleep() {
  if (prepared_) return true;
  fid* queue = &queue_->fid;
  const int verdict = wakeup_ ? fi_trywait(fabric_.get(), &queue, 1) : -FI_ENOSYS;
  if (verdict == -FI_EAGAIN) return false;
  if (verdict == 0 && !wakeup_->readable()) {
    wakeup_->expect();
    return prepared_ = true;
  }
  // The provider net leaves its wait object readable after a completion, until a blocking read
  // resets it. That takes a millisecond, so it is left until the rank has been idle for a while.
  constexpr Duration kIdle = std::chrono::milliseconds(20);
  if (verdict == 0 && quiet_time() > kIdle && read_queue(1)) return false;
  wake_soon();
  return prepared_ = true;
}

Duration FabricEndpoint::quiet_time() {
  const Duration now = Loop::current().now();
  if (!quiet_since_) quiet_since_ = now;
  return now - *quiet_since_;
}

void FabricEndpoint::wake_soon() {
  constexpr Duration kShortest = std::chrono::microseconds(10);
  constexpr Duration kLongest = std::chrono::milliseconds(4);
  alarm_.arm_in(std::clamp(quiet_time() / 4, kShortest, kLongest));
}

}  // namespace rondo::detail
