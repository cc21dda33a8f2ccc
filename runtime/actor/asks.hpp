#pragma once
#include <rondo/runtime/actor/envelope.hpp>
#include <rondo/runtime/base/slot_map.hpp>
#include <rondo/runtime/task/wait.hpp>

#include <optional>

namespace rondo::detail {

/// An ask that waits. It lives in the asker's frame, and answers find it by id, so one that comes
/// after the asker has given up finds nothing.
class PendingAsk {
 public:
  PendingAsk(SlotMap<PendingAsk>& table, const MessageType& type, int answerer)
      : type(type), answerer(answerer), id(table.insert(*this)), table_(table) {}
  PendingAsk(const PendingAsk&) = delete;
  PendingAsk& operator=(const PendingAsk&) = delete;
  ~PendingAsk() { table_.erase(id); }

  bool settled() const noexcept { return answer || error; }
  void settle(EnvelopePtr value) noexcept {
    if (!settled()) answer = std::move(value);
    asker.wake_all();
  }
  void settle(const Error& failure) {
    if (!settled()) error = failure;
    asker.wake_all();
  }

  const MessageType& type;
  int answerer;            ///< The rank that has the right to answer, and whose loss ends the wait.
  std::uint32_t hops = 0;  ///< Of the latest news about that.
  /// Of its `Reply`. The first takes it into a coroutine's frame; after more it may be anywhere.
  std::uint32_t moves = 0;
  std::uint64_t id;
  EnvelopePtr answer;
  std::optional<Error> error;
  WaitQueue asker;

 private:
  SlotMap<PendingAsk>& table_;
};

}  // namespace rondo::detail
