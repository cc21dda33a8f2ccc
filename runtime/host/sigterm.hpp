#pragma once
#include <rondo/runtime/base/descriptor.hpp>
#include <rondo/runtime/task/executor.hpp>
#include <rondo/runtime/task/host.hpp>

namespace rondo::detail {

/// Calls an action on a rank when SIGTERM has come, and no task of the rank defers it.
class SigtermListener : public std::enable_shared_from_this<SigtermListener> {
 public:
  explicit SigtermListener(std::shared_ptr<CallQueue> calls) : calls_(std::move(calls)) {}

  /// Only the first call counts, and none if the program has its own use for the signal.
  void listen(Executor& executor, const Host::OnSigterm& action);
  /// A request that is honoured meanwhile needs no action.
  std::unique_ptr<Termination> defer();
  /// The process then dies of a signal that nobody has honoured.
  void close();

 private:
  class Delay;
  void consider();

  std::shared_ptr<CallQueue> calls_;
  Host::OnSigterm action_;
  std::unique_ptr<Termination> signal_;
  Descriptor bell_;
  std::unique_ptr<Executor::Watch> watch_;
  std::atomic<int> delays_ = 0;
};

}  // namespace rondo::detail
