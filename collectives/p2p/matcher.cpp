#include <rondo/collectives/p2p/matcher.hpp>

#include <cassert>
#include <set>

namespace rondo::detail {
namespace {

/// The entries of a table that have this tag and rank, from that order on.
template <class Table>
auto entries_with(Table& table, int tag, int rank, std::uint64_t order = 0) {
  return std::pair(table.lower_bound({tag, rank, order}),
                   table.upper_bound({tag, rank, ~std::uint64_t{0}}));
}

}  // namespace

Matcher::Message::Body::Body(Transfers& transfers, Message& message)
    : Incoming(transfers, message.header.source, message.header.transfer), message(message) {
  place = message.data;
  size = message.header.bytes;
}

void Matcher::Message::Body::on_chunk() {
  if (message.claimant != nullptr) message.claimant->changed.wake_all();
}

std::size_t Matcher::Message::filled() const noexcept {
  if (body) return body->filled;
  return header.transfer == 0 && data != nullptr ? header.bytes : 0;
}

void Matcher::set_unclaimed(Message& message, bool is_unclaimed) {
  for (const int rank : {message.header.source, any_rank}) {
    const Key key(message.header.tag, rank, message.order);
    if (is_unclaimed) unclaimed_.emplace(key, &message);
    if (!is_unclaimed) unclaimed_.erase(key);
  }
}

Matcher::Receive* Matcher::first_wanting(const Header& header) const {
  Receive* first = nullptr;
  for (const int rank : {header.source, any_rank}) {
    auto [next, end] = entries_with(unmatched_, header.tag, rank);
    while (next != end && next->second->fiber->cancelled()) ++next;
    if (next != end && (first == nullptr || next->second->order < first->order)) {
      first = next->second;
    }
  }
  return first;
}

void Matcher::arrive(const Header& header, Bytes eager_body) {
  // Its own receive may have failed already, and the next must not take it.
  if (is_closed_) return on_discard_(header.source);
  Message& message = messages_[++orders_];
  message.header = header;
  message.order = orders_;
  if (Receive* receive = first_wanting(header)) {
    if (!claim(*receive, message)) return;
  } else {
    set_unclaimed(message, true);
    if (header.transfer == 0) keep(message);
  }
  copy_bytes(eager_body.data(), message.data, eager_body.size());
}

void Matcher::post(Receive& receive) {
  receive.order = ++orders_;
  unmatched_.emplace(key_of(receive), &receive);
  find_message(receive);
}

void Matcher::find_message(Receive& receive) {
  const auto [first, end] = entries_with(unclaimed_, receive.tag, receive.peer);
  if (first != end && !receive.fiber->cancelled()) claim(receive, *first->second);
}

bool Matcher::claim(Receive& receive, Message& message) {
  assert(receive.message == nullptr && message.claimant == nullptr);
  const Header header = message.header;
  const Buffer& place = receive.place;
  receive.changed.wake_all();
  if (header.bytes != 0 &&
      (header.type != place.type || header.definition != place.definition ||
       header.bytes > place.size() || header.bytes % place.element_bytes != 0)) {
    on_mismatch_(header, place);
    return false;
  }
  unmatched_.erase(key_of(receive));
  set_unclaimed(message, false);
  const bool is_shared = shares_place(place);
  if (message.data == nullptr && is_shared) keep(message);
  if (message.data == nullptr) message.data = place.data;
  claimed_.emplace(key_of(message), &message);
  by_place_.emplace(std::pair(place.data, message.order), &message);
  longest_place_ = std::max(by_place_.size() > 1 ? longest_place_ : 0, place.size());
  message.claimant = &receive;
  receive.message = &message;
  if (header.transfer != 0 && !message.body) message.body.emplace(transfers_, message).pull();
  return true;
}

/// Receives that race, as in `when_any`, may share a buffer. Then only the winner writes to it.
bool Matcher::shares_place(const Buffer& place) {
  bool is_shared = false;
  const std::byte* const end = place.data + place.size();
  for (auto next = by_place_.lower_bound({end, 0}); next != by_place_.begin();) {
    Message& rival = *(--next)->second;
    const Buffer& theirs = rival.claimant->place;
    if (!std::less<const std::byte*>()(place.data, theirs.data + theirs.size())) {
      const auto distance = reinterpret_cast<std::uintptr_t>(place.data) -
                            reinterpret_cast<std::uintptr_t>(theirs.data);
      if (distance >= longest_place_) break;
      continue;
    }
    is_shared = true;
    keep(rival);
    // One with the very same buffer has already moved all the others out of it.
    if (theirs.data == place.data && theirs.size() == place.size()) break;
  }
  return is_shared;
}

void Matcher::keep(Message& message) {
  if (message.kept.size() == message.header.bytes) return;
  message.kept.resize(message.header.bytes);
  copy_bytes(message.data, message.kept.data(), message.filled());
  message.data = message.kept.data();
  if (message.body) message.body->move_to(message.data);
}

void Matcher::unclaim(Message& message) {
  Receive& claimant = *std::exchange(message.claimant, nullptr);
  claimant.message = nullptr;
  claimed_.erase(key_of(message));
  by_place_.erase({claimant.place.data, message.order});
}

Matcher::Header Matcher::take(Receive& receive) {
  Message& message = *receive.message;
  assert(message.is_whole());
  const Header header = message.header;
  copy_bytes(message.data, receive.place.data, header.bytes);
  unclaim(message);
  messages_.erase(std::uint64_t{message.order});
  return header;
}

void Matcher::withdraw(Receive& receive, bool source_is_gone) {
  if (receive.message == nullptr) {
    unmatched_.erase(key_of(receive));
    return;
  }
  // Later messages of this source and tag go back with it, or they would overtake it.
  const auto [tag, source, order] = key_of(*receive.message);
  std::vector<std::uint64_t> released;
  std::vector<Receive*> robbed;
  for (auto [next, end] = entries_with(claimed_, tag, source, order); next != end;) {
    Message& message = *(next++)->second;
    if (message.claimant != &receive) {
      unmatched_.emplace(key_of(*message.claimant), robbed.emplace_back(message.claimant));
    }
    unclaim(message);
    if (is_closed_) {
      on_discard_(source);
      messages_.erase(std::uint64_t{message.order});
    } else {
      keep(message);
      set_unclaimed(message, true);
      released.push_back(message.order);
    }
  }
  if (source_is_gone) drop_broken(source);
  for (const std::uint64_t next : released) {
    const auto message = messages_.find(next);
    Receive* wanting = message != messages_.end() ? first_wanting(message->second.header) : nullptr;
    if (wanting != nullptr) claim(*wanting, message->second);
  }
  for (Receive* other : robbed) {
    other->changed.wake_all();
    if (other->message == nullptr) find_message(*other);
  }
}

void Matcher::drop_broken(int source) {
  std::set<int> broken;
  for (auto next = messages_.begin(); next != messages_.end();) {
    const auto entry = next++;
    Message& message = entry->second;
    if (message.claimant != nullptr || message.header.source != source) continue;
    if (!message.is_whole()) broken.insert(message.header.tag);
    if (!broken.contains(message.header.tag)) continue;
    set_unclaimed(message, false);
    messages_.erase(entry);
  }
}

void Matcher::close() {
  is_closed_ = true;
  unclaimed_.clear();
  std::erase_if(messages_, [this](const auto& entry) {
    if (entry.second.claimant != nullptr) return false;
    on_discard_(entry.second.header.source);
    return true;
  });
}

void Matcher::wake_all() noexcept {
  for (const auto& [key, receive] : unmatched_) receive->changed.wake_all();
  for (const auto& [key, message] : claimed_) message->claimant->changed.wake_all();
}

}  // namespace rondo::detail
