#pragma once
#include <rondo/runtime/base/descriptor.hpp>

#include <memory>

namespace rondo::detail {

class Reactor;

/// Wakes a rank when a provider's wait object is readable.
class FabricWakeup {
 public:
  /// `descriptor` stays the provider's.
  FabricWakeup(Reactor& reactor, int descriptor);
  FabricWakeup(const FabricWakeup&) = delete;
  FabricWakeup& operator=(const FabricWakeup&) = delete;
  ~FabricWakeup();

  /// Holds until the rank has been woken once.
  void expect();
  bool readable() const;

 private:
  struct State;
  std::shared_ptr<State> state_;  // Shared with Asio's handler, which may outlive the rank.
};

}  // namespace rondo::detail
