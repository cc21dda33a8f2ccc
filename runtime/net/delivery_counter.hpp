#pragma once
#include <rondo/runtime/error.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <typeinfo>

namespace rondo::detail {

/// Counts the messages between this rank and one other that nobody waits for once they are sent:
/// tells, and a communicator's sends. Exit records carry the counts, so that whichever of the two
/// ranks ends later knows if a message was dropped, at no cost to any message.
struct DeliveryCounter {
  struct Counts {
    std::uint64_t sent = 0;
    std::uint64_t taken = 0;  ///< By a mailbox or a receive.
    /// How many of each were on communicators that this rank knows to be revoked.
    std::uint64_t sent_in_vain = 0;
    std::uint64_t taken_in_vain = 0;
  };

  // `rank` is this one. Each gives an error if messages were dropped.

  /// Once `peer` has finished: of those that this rank sent.
  std::optional<Error> undelivered(int rank, int peer) const;
  /// As this rank ends: of those that it was sent. `peer` may be itself.
  std::optional<Error> untaken(int rank, int peer) const;

  /// `told` is the type of a tell's message, and null for a send.
  void count_sent(const std::type_info* told) noexcept {
    ++own.sent;
    last_told = told;
  }
  void count_taken() noexcept { ++own.taken; }
  /// For messages whose loss is reported in another way.
  void take_back(std::uint64_t count) noexcept { own.sent -= std::min(own.sent, count); }

  Counts own;
  Counts theirs;  ///< Zero until the other has finished.
  const std::type_info* last_told = nullptr;
};

}  // namespace rondo::detail
