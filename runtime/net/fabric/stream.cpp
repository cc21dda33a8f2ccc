#include <rondo/runtime/net/fabric/stream.hpp>

#include <fmt/core.h>
#include <rdma/fi_tagged.h>

#include <algorithm>
#include <cstring>

namespace rondo::detail {

FabricStream::FabricStream(FabricEndpoint& endpoint, int peer)
    : endpoint_(endpoint),
      depth_(endpoint.depth()),
      region_(endpoint.make_region(kRingBytes + depth_ * endpoint.message_bytes())),
      descriptor_(fi_mr_desc(region_.registration.get())),
      own_tag_(endpoint.tag_for(peer)) {
  post_receives();
}

FabricIntroduction FabricStream::introduction() const {
  FabricIntroduction own{own_tag_, endpoint_.message_bytes(), {}, endpoint_.address()};
  std::string_view(endpoint_.provider()).copy(own.provider.data(), own.provider.size() - 1);
  return own;
}

void FabricStream::meet(FabricIntroduction peer) {
  peer.provider.back() = peer.address.back() = '\0';
  if (peer.provider != introduction().provider) {
    throw Error(Code::mismatch,
                fmt::format("it uses the provider {}, but this rank uses {}; give both the same "
                            "FI_PROVIDER",
                            peer.provider.data(), endpoint_.provider()));
  }
  if (peer.message_bytes == 0) throw Error(Code::protocol, "it has no room for a message");
  peer_ = endpoint_.add_peer(peer.address);
  peer_tag_ = peer.tag;
  largest_send_ = std::min<std::uint64_t>(peer.message_bytes, endpoint_.message_bytes());
}

void FabricStream::write(Bytes bytes) {
  // Starting again at the front keeps small messages in the cache.
  if (completed_ == written_) origin_ = written_;
  while (!bytes.empty()) {
    const std::size_t place = place_of(written_);
    const std::size_t count = std::min(bytes.size(), kRingBytes - place);
    std::memcpy(ring() + place, bytes.data(), count);
    written_ += count;
    bytes = bytes.subspan(count);
  }
}

void FabricStream::advance_sends() {
  for (; sends_done_ < sends_posted_ && send_error_ == 0; ++sends_done_) {
    const FabricOperation& oldest = region_.sends[turn_of(sends_done_)];
    if (!oldest.done) break;
    send_error_ = oldest.error;
    if (send_error_ == 0) completed_ += oldest.bytes;
  }
  while (posted_ < written_ && sends_posted_ - sends_done_ < depth_ && largest_send_ != 0 &&
         send_error_ == 0) {
    const std::size_t place = place_of(posted_);
    FabricOperation& send = region_.sends[turn_of(sends_posted_)];
    send.done = false;
    send.bytes = std::min<std::uint64_t>({written_ - posted_, kRingBytes - place, largest_send_});
    const auto result = fi_tsend(endpoint_.handle(), ring() + place, send.bytes, descriptor_, peer_,
                                 peer_tag_, &send);
    if (result != 0) {
      if (result != -FI_EAGAIN) send_error_ = static_cast<int>(-result);
      return;
    }
    posted_ += send.bytes;
    ++sends_posted_;
  }
}

void FabricStream::post_receives() {
  for (; slots_posted_ - slots_read_ < depth_ && receive_error_ == 0; ++slots_posted_) {
    FabricOperation& receive = region_.receives[turn_of(slots_posted_)];
    receive.done = false;
    receive.bytes = 0;
    const auto result = fi_trecv(endpoint_.handle(), slot(slots_posted_), endpoint_.message_bytes(),
                                 descriptor_, FI_ADDR_UNSPEC, own_tag_, 0, &receive);
    if (result != 0) {
      if (result != -FI_EAGAIN) receive_error_ = static_cast<int>(-result);
      return;
    }
  }
}

std::size_t FabricStream::read_some(MutableBytes into) {
  const FabricOperation& oldest = region_.receives[turn_of(slots_read_)];
  receive_error_ = oldest.bytes > endpoint_.message_bytes() ? FI_ETRUNC : oldest.error;
  if (receive_error_ != 0) return 0;
  const std::size_t count = std::min(into.size(), oldest.bytes - read_of_slot_);
  std::memcpy(into.data(), slot(slots_read_) + read_of_slot_, count);
  read_of_slot_ += count;
  if (read_of_slot_ == oldest.bytes) {
    read_of_slot_ = 0;
    ++slots_read_;
  }
  return count;
}

}  // namespace rondo::detail
