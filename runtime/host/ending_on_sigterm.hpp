#pragma once
#include <rondo/runtime/host/sigterm.hpp>
#include <rondo/runtime/net/reactor.hpp>

namespace rondo::detail {

/// Calls an action on a rank when SIGTERM has come, and no task of the rank puts it off.
class EndingOnSigterm : public std::enable_shared_from_this<EndingOnSigterm> {
 public:
  explicit EndingOnSigterm(std::shared_ptr<CallQueue> calls) : calls_(std::move(calls)) {}

  /// Only the first call counts, and none if the program has its own use for the signal.
  void listen(Executor& executor, const Host::OnSigterm& action);
  /// A request that is honoured meanwhile needs no action.
  std::unique_ptr<Termination> put_off();
  /// The process then dies of a signal that nobody has honoured.
  void close();

 private:
  class Delay;
  void consider();

  std::shared_ptr<CallQueue> calls_;
  Host::OnSigterm action_;
  std::unique_ptr<DeferredSigterm> signal_;
  Descriptor bell_;
  std::unique_ptr<Executor::Watch> watch_;
  std::atomic<int> delays_ = 0;
};

}  // namespace rondo::detail
