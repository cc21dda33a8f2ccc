#pragma once
#include <rondo/runtime/time.hpp>

#include <functional>
#include <memory>
#include <string>

namespace asio {
class io_context;
}  // namespace asio

namespace rondo::detail {

/// The launcher's rendezvous, as a guest on its io_context.
class Coordinator {
 public:
  /// Listens at `rendezvous`, which is "host:port", or else on a free loopback port.
  Coordinator(asio::io_context& io, int size, const std::string& secret,
              const std::string& rendezvous = {});
  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;
  ~Coordinator();

  /// For RONDO_RENDEZVOUS.
  std::string address() const;
  /// Fails the ranks that still wait for `rank` to join. `how` completes "rank 3 ...".
  void rank_ended(int rank, std::string how);
  /// Asks every rank what it is waiting for, and passes some lines for each to `done`.
  void ask_waits(Duration patience, std::function<void(std::string)> done);
  /// Soon leaves no work on the io_context.
  void close();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace rondo::detail
