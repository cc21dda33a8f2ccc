#pragma once
#include <rondo/runtime/transport/region.hpp>

namespace rondo::detail {

/// The provider shm spins on a lock in the receiver's file, for ever if its holder has died or
/// stopped. So each call that may take that lock first passes the endpoint's gate, which nobody
/// waits at. A rank that dies inside leaves it shut, and the provider's lock is never tried again.
class FabricGate {
 public:
  static constexpr std::size_t kBytes = sizeof(Flag);

  /// The gate is the first `kBytes` of `file`.
  explicit FabricGate(const Descriptor& file)
      : region_(file, kBytes, Region::Access::write),
        steps_(*reinterpret_cast<Flag*>(region_.bytes().data())) {}

  /// Runs `call` and returns true, unless another is inside.
  bool pass(auto call) {
    std::uint64_t steps = steps_.load(std::memory_order_relaxed);
    if (steps % 2 != 0 ||
        !steps_.compare_exchange_strong(steps, steps + 1, std::memory_order_acquire)) {
      return false;
    }
    call();
    left_at_ = steps + 2;
    steps_.store(left_at_, std::memory_order_release);
    return true;
  }

  /// Whether another has entered since this side last passed.
  bool visited() const noexcept { return steps_.load(std::memory_order_relaxed) != left_at_; }

 private:
  Region region_;
  Flag& steps_;  // In and out, so it is odd while someone is inside.
  std::uint64_t left_at_ = 0;
};

}  // namespace rondo::detail
