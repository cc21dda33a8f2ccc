#pragma once
#include <rondo/runtime/base/descriptor.hpp>
#include <rondo/runtime/task/host.hpp>

namespace rondo::detail {

/// Keeps a first SIGTERM from ending the process. The ranks of one process share the handler.
class DeferredSigterm final : public Termination {
 public:
  /// Null if the program has its own use for the signal.
  static std::unique_ptr<DeferredSigterm> make();
  DeferredSigterm(const DeferredSigterm&) = delete;
  ~DeferredSigterm() override;

  bool is_requested() const noexcept override;
  /// A descriptor that is readable once the signal has come.
  Descriptor bell() const;

 private:
  DeferredSigterm() = default;
};

}  // namespace rondo::detail
