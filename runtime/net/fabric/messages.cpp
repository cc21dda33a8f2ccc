#include <rondo/runtime/net/fabric/stream.hpp>
#include <rondo/runtime/net/rma.hpp>

#include <algorithm>
#include <cstring>

namespace rondo::detail {
namespace {

constexpr std::size_t kSendSlots = 256;
constexpr std::size_t kReceiveSlots = 64;
constexpr std::size_t kWindow = 16;

std::size_t slot_bytes_for(const FabricDomain& domain) {
  // ofi_rxm cuts up a longer message. Elsewhere one holds any frame that is too short to write.
  const bool is_rxm = std::string_view(domain.provider()).ends_with("ofi_rxm");
  const std::size_t wanted = is_rxm ? 16 * std::size_t{1024} : Rma::kLeastToWrite + 256;
  return std::min(wanted, domain.info->ep_attr->max_msg_size) / 64 * 64;
}

}  // namespace

FabricMessages::Prefix FabricMessages::Slot::prefix() const noexcept {
  Prefix found{};
  std::memcpy(&found, data, sizeof found);
  return found;
}

FabricMessages::FabricMessages(FabricDomain& domain)
    : domain_(domain),
      slot_bytes_(slot_bytes_for(domain)),
      send_slots_(std::min(kSendSlots, domain.info->tx_attr->size)),
      receive_slots_(std::min(kReceiveSlots, domain.info->rx_attr->size)),
      memory_((send_slots_ + receive_slots_) * slot_bytes_),
      slots_(send_slots_ + receive_slots_),
      endpoint_(domain) {
  registration_ = endpoint_.register_memory(memory_.bytes(), FI_SEND | FI_RECV);
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    Slot& slot = slots_[i];
    slot.owner = this;
    slot.data = &memory_.bytes()[i * slot_bytes_];
    slot.on_done = i < send_slots_ ? on_sent : on_received;
    (i < send_slots_ ? free_ : spent_).push_back(slot);
  }
  post_receives();
}

void FabricMessages::progress() {
  ++round_;
  post_receives();
  endpoint_.queue().progress();
}

bool FabricMessages::prepare_sleep() {
  post_receives();
  if (!spent_.empty()) endpoint_.queue().wake_soon();
  return endpoint_.queue().prepare_sleep();
}

/// Peers that have stopped reading keep their slots. Once half are in use a stream gets only one,
/// so that it takes many such peers to hold up the others.
FabricMessages::Slot* FabricMessages::slot_to_send(std::size_t in_flight) {
  const std::size_t window = 2 * sending_ < send_slots_ ? kWindow : 1;
  return in_flight < window && !free_.empty() ? &free_.front() : nullptr;
}

long FabricMessages::send(Slot& slot, std::size_t bytes, fi_addr_t peer) {
  const auto result = fi_send(endpoint_.handle(), slot.data, bytes, registration_->descriptor(),
                              peer, static_cast<FabricOperation*>(&slot));
  if (result != 0) return result;
  slot.unlink();
  ++sending_;
  return 0;
}

void FabricMessages::post_receives() {
  while (!spent_.empty()) {
    Slot& slot = spent_.front();
    std::memset(slot.data, 0, sizeof(Prefix));
    const auto result =
        fi_recv(endpoint_.handle(), slot.data, slot_bytes_, registration_->descriptor(),
                FI_ADDR_UNSPEC, static_cast<FabricOperation*>(&slot));
    if (result == -FI_EAGAIN) return;
    check_fabric(result, "post a receive");
    slot.place = receives_++;
    posted_.push_back(spent_.pop_front());
  }
}

bool FabricMessages::has_overtaken(const Slot& slot) const noexcept {
  return !posted_.empty() && posted_.front().place < slot.place;
}

void FabricMessages::on_sent(FabricOperation& operation) noexcept {
  auto& slot = static_cast<Slot&>(operation);
  slot.unlink();
  if (slot.sender != nullptr) slot.sender->note_sent(slot.error);
  --slot.owner->sending_;
  slot.owner->free_.push_front(slot);  // It is still in the cache.
}

/// A message that has failed may have got as far as its token.
void FabricMessages::on_received(FabricOperation& operation) noexcept {
  auto& slot = static_cast<Slot&>(operation);
  FabricMessages& self = *slot.owner;
  slot.unlink();
  const auto stream = self.streams_.find(slot.prefix().token);
  if (stream == self.streams_.end()) return self.spent_.push_back(slot);
  if (slot.error == 0 && (slot.received < sizeof(Prefix) || slot.received > self.slot_bytes_)) {
    slot.error = FI_ETRUNC;
  }
  stream->second->note_received(slot);
}

}  // namespace rondo::detail
