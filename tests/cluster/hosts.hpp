#pragma once
#include "job.hpp"

namespace rondo::test {

/// Hosts made of network namespaces, on a switch that is in one too, so nothing touches this
/// machine's own network. Each lasts as long as a process that holds it, and so none is ever left
/// behind.
///
/// Host k has the interface `lan`, with 10.77.0.k+1 and fd77::k+1. Its default route is through a
/// second interface, `side`, with 10.88.0.k+1, on the same switch.
class Hosts {
 public:
  /// False, having reported the test as skipped, without root.
  static bool available();
  explicit Hosts(int count);

  /// A wrapper that runs a command on the host.
  Words on(int host) const;
  pid_t holder(int host) const { return holders_.at(host)->id(); }
  /// Throws if the script fails. The host after the last is the switch, whose ports are `lanK`.
  void run(int host, const std::string& script) const;
  /// Applies an nftables rule, such as "drop", to all that comes in, or with "output", goes out.
  void filter(int host, const std::string& rule, const std::string& hook = "input") const;

 private:
  std::vector<std::unique_ptr<Process>> holders_;  // The switch's is last.
};

}  // namespace rondo::test
