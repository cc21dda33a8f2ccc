#include <rondo/runtime/net/fabric/queue.hpp>
#include <rondo/runtime/task/log.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <span>

namespace rondo::detail {

FabricQueue::FabricQueue(const FabricDomain& domain) : domain_(domain) {
  constexpr std::size_t kEntries = 1024;
  fi_cq_attr wanted{.size = kEntries, .format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD};
  const auto open = [&](fid_cq** made) {
    if (fi_cq_open(domain.handle.get(), &wanted, made, nullptr) == 0) return 0;
    wanted.wait_obj = FI_WAIT_NONE;
    return fi_cq_open(domain.handle.get(), &wanted, made, nullptr);
  };
  queue_ = open_object<fid_cq>("open a completion queue", open);
  int descriptor = -1;
  if (wanted.wait_obj == FI_WAIT_FD && fi_control(&queue_->fid, FI_GETWAIT, &descriptor) == 0) {
    wakeup_.emplace(domain.reactor, descriptor);
  }
}

bool FabricQueue::read_queue(int milliseconds) {
  std::array<fi_cq_msg_entry, 32> entries;
  const auto count = milliseconds == 0 ? fi_cq_read(queue_.get(), entries.data(), entries.size())
                                       : fi_cq_sread(queue_.get(), entries.data(), entries.size(),
                                                     nullptr, milliseconds);
  if (count == -FI_EAGAIN || count == 0 || count == -FI_ETIMEDOUT || count == -FI_EINTR) {
    return false;
  }
  quiet_since_.reset();
  if (count == -FI_EAVAIL) {
    take_error();
    return true;
  }
  check_fabric(count, "read its completion queue");
  for (const fi_cq_msg_entry& entry : std::span(entries).first(count)) {
    auto& operation = *static_cast<FabricOperation*>(entry.op_context);
    operation.error = 0;
    operation.received = entry.len;
    operation.on_done(operation);
  }
  return true;
}

void FabricQueue::take_error() {
  fi_cq_err_entry entry{};
  const auto count = fi_cq_readerr(queue_.get(), &entry, 0);
  if (count == -FI_EAGAIN) return;
  check_fabric(count, "read an error from its completion queue");
  log(LogLevel::info, [&] {
    return fmt::format("{} reports an error: {} (its own code is {})", domain_.provider(),
                       libfabric().strerror(std::abs(entry.err)), entry.prov_errno);
  });
  // An error in the provider's own traffic belongs to no operation.
  if (auto* operation = static_cast<FabricOperation*>(entry.op_context)) {
    operation->error = entry.err == 0 ? FI_EOTHER : std::abs(entry.err);
    operation->on_done(*operation);
  }
}

bool FabricQueue::prepare_sleep() {
  if (prepared_) return true;
  fid* queue = &queue_->fid;
  const int verdict = wakeup_ ? fi_trywait(domain_.fabric.get(), &queue, 1) : -FI_ENOSYS;
  if (verdict == -FI_EAGAIN) return false;
  if (verdict == 0 && !wakeup_->readable()) {
    wakeup_->expect();
    return prepared_ = true;
  }
  // The provider net leaves its wait object readable after a completion, until a blocking read
  // resets it. That takes a millisecond, so it is left until the rank has been idle for a while.
  constexpr Duration kIdle = std::chrono::milliseconds(20);
  if (verdict == 0 && quiet_time() > kIdle && read_queue(1)) return false;
  wake_soon();
  return prepared_ = true;
}

Duration FabricQueue::quiet_time() {
  const Duration now = Loop::current().now();
  if (!quiet_since_) quiet_since_ = now;
  return now - *quiet_since_;
}

void FabricQueue::wake_soon() {
  constexpr Duration kShortest = std::chrono::microseconds(10);
  constexpr Duration kLongest = std::chrono::milliseconds(4);
  alarm_.arm_in(std::clamp(quiet_time() / 4, kShortest, kLongest));
}

}  // namespace rondo::detail
