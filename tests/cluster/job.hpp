#pragma once
#include <netinet/in.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "support/process.hpp"

namespace rondo::test {

using Words = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;

/// A job of the `scenario` program whose ranks the test starts itself, as a foreign launcher would.
class ScenarioJob {
 public:
  /// Without `rendezvous`, the ranks meet at a free port on loopback.
  ScenarioJob(int size, Words scenario, const Environment& environment = {},
              const std::string& rendezvous = {});

  /// `wrapper` is a command that ends by running its arguments.
  std::unique_ptr<Process> process(int rank, const Words& wrapper = {},
                                   Environment overrides = {}) const;
  void start(int rank, const Words& wrapper = {}, const Environment& overrides = {});
  void start_all();
  /// Until every rank has printed "ready". Throws if one never does.
  void wait_until_ready() const;

  Process& operator[](int rank) { return *ranks_.at(rank); }
  int size() const { return static_cast<int>(ranks_.size()); }
  std::uint16_t port() const { return port_; }

 private:
  Words scenario_;
  Environment environment_;
  std::uint16_t port_ = 0;
  std::vector<std::unique_ptr<Process>> ranks_;
};

/// The environment for each real transport: `GENERATE(from_range(real_transports()))`.
std::vector<Environment> real_transports();

struct Listener {
  bool on_loopback;
  std::uint16_t port;
};
std::vector<Listener> tcp_listeners_of(pid_t process);
sockaddr_in loopback_address(std::uint16_t port);

}  // namespace rondo::test
