#include <rondo/runtime/net/channels.hpp>

#include <cassert>

namespace rondo::detail {

void Channels::attach(std::uint64_t id, ChannelHandler& channel) {
  assert(!attached_.contains(id));
  attached_[id] = &channel;
  for (auto it = early_.lower_bound(id); it != early_.end() && it->first == id;) {
    const auto node = early_.extract(it++);
    const Early& early = node.mapped();
    early_bytes_[early.peer] -= early.cost();
    // The copy is about to go, so a channel that holds the frame must get one of its own.
    channel.on_frame(early.peer, {early.header, early.payload, Link::kEverything});
  }
}

void Channels::detach(std::uint64_t id) {
  attached_.erase(id);
  if (detached_.insert(id).second) detached_in_order_.push_back(id);
  if (detached_.size() <= kMostDetached) return;
  detached_.erase(detached_in_order_.front());
  detached_in_order_.pop_front();
}

ChannelHandler* Channels::find(std::uint64_t id) const {
  const auto found = attached_.find(id);
  return found != attached_.end() ? found->second : nullptr;
}

void Channels::on_frame(int peer, const Frame& frame) {
  const std::uint64_t id = frame.header.channel;
  if (ChannelHandler* channel = find(id)) return channel->on_frame(peer, frame);
  if (detached_.contains(id)) return;
  Early early{peer, frame.header, {frame.payload.begin(), frame.payload.end()}};
  // Credits allow less than a megabyte for each group.
  if ((early_bytes_[peer] += early.cost()) > kMostEarlyBytes) {
    throw Error(Code::protocol, "it sent over 256 MiB to groups that this rank has not made");
  }
  early_.emplace(id, std::move(early));
}

void Channels::on_lost(int peer, const Error& cause) {
  for (const auto& [id, channel] : attached_) channel->on_lost(peer, cause);
}

void Channels::forget(const RankSet& ranks) {
  std::erase_if(early_, [&](const auto& early) { return ranks.contains(early.second.peer); });
  early_bytes_.forget(ranks);
}

void Channels::on_finishing() const {
  for (const auto& [id, channel] : attached_) channel->on_finishing();
}

void Channels::on_leaving() const {
  for (const auto& [id, channel] : attached_) channel->on_leaving();
}

}  // namespace rondo::detail
