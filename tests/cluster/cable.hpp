#pragma once
#include <rondo/runtime/base/descriptor.hpp>

#include <array>
#include <span>
#include <thread>

#include "hosts.hpp"

namespace rondo::test {

/// A link between hosts 0 and 1, at 10.99.0.1 and 10.99.0.2, whose packets pass through the test.
class Cable {
 public:
  /// Sees the data of each TCP segment, and may change it. It is called on another thread.
  using Meddler = std::function<void(int from_host, std::span<char> data)>;

  /// False, having reported the test as skipped, without hosts or a tunnel device.
  static bool available();
  Cable(const Hosts& hosts, Meddler meddler);

 private:
  void carry(const std::stop_token& stop) const;

  Meddler meddler_;
  std::array<detail::Descriptor, 2> ends_;
  std::jthread thread_;
};

}  // namespace rondo::test
