#pragma once
#include <rondo/runtime/error.hpp>

#include <algorithm>
#include <cstdint>
#include <typeinfo>

namespace rondo::detail {

/// Counts the messages between this rank and one other that nobody waits for once they are sent:
/// tells, and a communicator's sends. Farewells carry the counts, so that whichever of the two
/// ranks ends later knows if a message was dropped, at no cost to any message.
struct Tally {
  struct Counts {
    std::uint64_t sent = 0;
    std::uint64_t taken = 0;  ///< By a mailbox or a receive.
    /// How many of each were on communicators that this rank knows to be revoked.
    std::uint64_t sent_in_vain = 0;
    std::uint64_t taken_in_vain = 0;
  };

  /// A revocation reports the loss of what is still on its way. The sender may not have heard of
  /// it, so what a revoked communicator did deliver counts too, if that explains more.
  static std::uint64_t dropped(const Counts& sender, const Counts& receiver) noexcept {
    const auto less = [](std::uint64_t a, std::uint64_t b) { return a - std::min(a, b); };
    return std::min(
        less(sender.sent, receiver.taken),
        less(less(sender.sent, sender.sent_in_vain), less(receiver.taken, receiver.taken_in_vain)));
  }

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
