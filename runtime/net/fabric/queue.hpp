#pragma once
#include <rondo/runtime/net/fabric/domain.hpp>
#include <rondo/runtime/net/fabric/wakeup.hpp>
#include <rondo/runtime/task/loop.hpp>

#include <optional>

namespace rondo::detail {

/// Something that is posted. Its address is the context that its completion gives back.
struct FabricOperation {
  fi_context2 scratch{};  ///< The provider's until the operation is done.
  /// It only takes note, as it may be called amid any work of a link's.
  void (*on_done)(FabricOperation& operation) noexcept = nullptr;
  int error = 0;
  std::size_t received = 0;
};

/// One endpoint's completions, and how the rank waits for them. Endpoints do not share one, as
/// ofi_rxm leaves a closed endpoint among those that its queue looks at.
class FabricQueue {
 public:
  explicit FabricQueue(const FabricDomain& domain);

  fid* handle() const noexcept { return &queue_->fid; }

  /// Drives the provider, and tells the operations that are done.
  void progress() { read_queue(0); }

  bool sleeps_when_idle() const noexcept { return wakeup_.has_value(); }
  /// As the calls of Link with these names.
  bool prepare_sleep();
  void end_sleep() noexcept { prepared_ = false; }
  /// Ends the coming sleep after a pause that grows for as long as nothing completes.
  void wake_soon();
  void note_activity() noexcept { quiet_since_.reset(); }

 private:
  class Alarm final : public Timer {
   public:
    Alarm() : Timer(Kind::watchdog) {}

   private:
    void fire() override {}  // A rank that wakes polls its links.
  };

  /// Waits that long for a completion, and says whether there was one.
  bool read_queue(int milliseconds);
  void take_error();
  Duration quiet_time();

  const FabricDomain& domain_;
  FabricOwned<fid_cq> queue_;
  std::optional<FabricWakeup> wakeup_;  // Empty where the provider has no wait object.
  Alarm alarm_;
  std::optional<Duration> quiet_since_;
  bool prepared_ = false;
};

}  // namespace rondo::detail
