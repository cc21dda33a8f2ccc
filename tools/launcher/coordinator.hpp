#pragma once
#include <rondo/runtime/net/socket.hpp>
#include <rondo/runtime/time.hpp>
#include <rondo/tools/launcher/launcher.hpp>
#include <rondo/tools/launcher/verdict.hpp>

#include <functional>
#include <memory>
#include <string>

namespace asio {
class io_context;
}  // namespace asio

namespace rondo::detail {

/// Where one launcher's ranks stand in their job.
struct JobPlace {
  int first_rank = 0;
  int size = 0;            ///< Of the whole job.
  std::string rendezvous;  ///< For RONDO_RENDEZVOUS.
  std::string secret;      ///< For RONDO_SECRET.
  Endpoint store;          ///< For MASTER_ADDR and MASTER_PORT.
};

struct RankEnding {
  int rank = 0;
  ExitStatus status;
};

/// The launcher's side of the network, on its io_context: the ranks' rendezvous, which
/// node 0 holds, and the lines to the launchers of other nodes.
class Coordinator {
 public:
  /// Each is called from the io_context.
  struct Events {
    std::function<void(const JobPlace&)> ready;        ///< The ranks may start.
    std::function<void(const RankEnding&)> elsewhere;  ///< A rank of another node has ended.
    std::function<void(const std::string&)> closed;    ///< With the reason, if it failed.
  };

  Coordinator(asio::io_context& io, const Job& job, Events events);
  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;
  ~Coordinator();

  /// Fails the ranks that still wait for `rank` to join. `how` completes "rank 3 ...".
  void rank_ended(int rank, std::string how);
  /// For the report of waits. `cause` is empty once it is not.
  void rank_blocked(int rank, std::string cause);
  /// Tells the other nodes of the end of one of this node's ranks.
  void tell_nodes(RankEnding ending);
  /// Asks every rank what it is waiting for, and passes some lines for each to `done`.
  void ask_waits(Duration patience, std::function<void(std::string)> done);
  /// Soon leaves no work on the io_context.
  void close();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace rondo::detail
