#pragma once
#include <rondo/runtime/error.hpp>

#include <cstdint>

namespace rondo::detail {

/// Room at a receiver.
struct Credit {
  static constexpr std::uint32_t kAnyCount = ~std::uint32_t{0};

  Credit& operator+=(Credit more) noexcept {
    messages += more.messages;
    bytes += more.bytes;
    return *this;
  }

  std::uint32_t messages = 0;
  std::uint64_t bytes = 0;
};

/// What one sender has at one receiver, which gives credit back as it consumes. So whatever arrives
/// has a place, and a slow receiver never holds up the link. Either side may keep one.
class CreditWindow {
 public:
  bool is_empty() const noexcept { return used_.messages == 0; }
  std::uint32_t messages() const noexcept { return used_.messages; }
  bool fits(Credit cost, Credit size) const noexcept {
    return std::uint64_t{used_.messages} + cost.messages <= size.messages &&
           used_.bytes + cost.bytes <= size.bytes;
  }

  void take(Credit cost) noexcept { used_ += cost; }
  /// For the receiver, which does not trust the sender.
  void admit(Credit cost, Credit size) {
    if (!fits(cost, size)) throw Error(Code::protocol, "it sent more than it had credit for");
    take(cost);
  }
  void give_back(Credit credit) {
    if (credit.messages > used_.messages || credit.bytes > used_.bytes) {
      throw Error(Code::protocol, "it returned credit that it never had");
    }
    used_.messages -= credit.messages;
    used_.bytes -= credit.bytes;
  }

 private:
  Credit used_;
};

}  // namespace rondo::detail
