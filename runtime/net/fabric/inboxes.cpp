#include <rondo/runtime/net/fabric/inboxes.hpp>

namespace rondo::detail {

Inbox* InboxPool::take(FabricEndpoint& endpoint) {
  constexpr std::size_t kMostInboxes = 32;
  if (!spare_.empty()) {
    Inbox* inbox = spare_.back();
    spare_.pop_back();
    return inbox;
  }
  constexpr std::size_t kMostEver = 16'384;  // Those that are written off keep their addresses.
  if (registered_ < kMostInboxes && all_.size() < kMostEver) {
    Inbox& made = all_.emplace_back();
    try {
      made.registration =
          endpoint.register_memory(made.memory.bytes(), FI_REMOTE_WRITE | FI_REMOTE_READ);
      ++registered_;
      return &made;
    } catch (const Error&) {
      all_.pop_back();  // The card has no room for more.
    }
  }
  if (!holders_.empty()) holders_.pop_front().recall_inboxes();
  return nullptr;
}

void InboxPool::write_off(Inbox& inbox) noexcept {
  inbox.registration.reset();
  inbox.memory.discard();
  --registered_;
}

}  // namespace rondo::detail
