#include <rondo/runtime/net/fabric/stream.hpp>
#include <rondo/runtime/net/keys.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace rondo::detail {

FabricStream::FabricStream(FabricMessages& messages, bool opens)
    : messages_(messages),
      token_(random_value<std::uint64_t>() | 1U),
      must_open_(opens),
      may_send_(opens) {
  messages.streams_.emplace(token_, this);
}

FabricStream::~FabricStream() {
  messages_.streams_.erase(token_);
  while (!sends_.empty()) sends_.pop_front().sender = nullptr;
  if (current_ != nullptr) messages_.spent_.push_back(*current_);
  while (!arrived_.empty()) messages_.spent_.push_back(arrived_.pop_front());
}

FabricIntroduction FabricStream::introduction() const {
  FabricIntroduction own{token_, messages_.slot_bytes(), {}, messages_.endpoint().address()};
  std::string_view(messages_.domain().provider())
      .copy(own.provider.data(), own.provider.size() - 1);
  return own;
}

void FabricStream::meet(FabricIntroduction peer) {
  peer.provider.back() = '\0';
  if (peer.provider != introduction().provider) {
    throw Error(Code::mismatch,
                fmt::format("it uses the provider {}, but this rank uses {}; give both the same "
                            "FI_PROVIDER",
                            peer.provider.data(), messages_.domain().provider()));
  }
  if (peer.slot_bytes <= sizeof(FabricMessages::Prefix)) {
    throw Error(Code::protocol, "it has no room for a message");
  }
  peer_ = messages_.endpoint().peer_at(peer.address);
  peer_token_ = peer.token;
  largest_send_ = std::min<std::uint64_t>(peer.slot_bytes, messages_.slot_bytes()) -
                  sizeof(FabricMessages::Prefix);
}

bool FabricStream::post_sends() {
  if (largest_send_ == 0 || !may_send_ || error_ != 0) return false;
  do {
    Slot* slot = messages_.slot_to_send(in_flight_);
    if (slot == nullptr) return false;
    const FabricMessages::Prefix prefix{peer_token_, sent_};
    const std::size_t count = std::min(out_.size() - taken_, largest_send_);
    std::memcpy(slot->data, &prefix, sizeof prefix);
    std::copy_n(out_.data() + taken_, count, slot->data + sizeof prefix);
    if (const long result = messages_.send(*slot, sizeof prefix + count, peer_); result != 0) {
      if (result != -FI_EAGAIN) error_ = static_cast<int>(-result);
      return false;
    }
    slot->sender = this;
    slot->place = std::exchange(posted_, posted_ + count);
    sends_.push_back(*slot);
    ++in_flight_;
    ++sent_;
    taken_ += count;
    must_open_ = false;
  } while (taken_ < out_.size());
  out_.clear();
  taken_ = 0;
  return true;
}

void FabricStream::note_sent(int error) noexcept {
  --in_flight_;
  if (error_ == 0) error_ = error;
}

void FabricStream::note_received(Slot& slot) noexcept {
  if (slot.error != 0) {
    if (error_ == 0) error_ = slot.error;
    return messages_.spent_.push_back(slot);
  }
  may_send_ = true;
  List<Slot> later;
  while (!arrived_.empty() && arrived_.back().prefix().number > slot.prefix().number) {
    Slot& last = arrived_.back();
    last.unlink();
    later.push_front(last);
  }
  arrived_.push_back(slot);
  while (!later.empty()) arrived_.push_back(later.pop_front());
}

Bytes FabricStream::peek() {
  while (current_ == nullptr || read_ == current_->received) {
    if (current_ != nullptr) messages_.spent_.push_back(*std::exchange(current_, nullptr));
    if (!has_next()) {
      // Receives are filled in the order of their posting, so a missing message lies in an older
      // one, or is lost.
      const bool is_lost = !arrived_.empty() && !messages_.has_overtaken(arrived_.front());
      if (is_lost && error_ == 0) error_ = FI_ECONNABORTED;
      return {};
    }
    current_ = &arrived_.pop_front();
    read_ = sizeof(FabricMessages::Prefix);
    ++received_;
  }
  return {current_->data + read_, current_->received - read_};
}

void FabricStream::trim() {
  if (out_.empty()) out_.shrink_to_fit();
}

}  // namespace rondo::detail
