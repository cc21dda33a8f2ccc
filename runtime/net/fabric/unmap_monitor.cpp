#include <rondo/runtime/net/fabric/unmap_monitor.hpp>
#include <rondo/runtime/net/fork_lock.hpp>

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <algorithm>

namespace rondo::detail {

UnmapMonitor::UnmapMonitor() : stop_(::eventfd(0, EFD_CLOEXEC), "make an eventfd") {
  constexpr int kUserModeOnly = 1;  // Then it needs no privilege. Older headers lack the name.
  // A child that kept it open would leave this process's munmap waiting for nobody.
  ForkLock forks;
  Descriptor events(
      static_cast<int>(::syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | kUserModeOnly)));
  uffdio_api wanted{
      .api = UFFD_API,
      .features = UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE | UFFD_FEATURE_EVENT_REMAP};
  if (!events || ::ioctl(events.get(), UFFDIO_API, &wanted) != 0) return;
  events_ = events.get();
  thread_ = std::thread([this] { attend(); });
  forks.list(events.release());
}

UnmapMonitor::~UnmapMonitor() {
  if (events_ < 0) return;
  ForkLock forks;
  forks.unlist(events_);
  ::eventfd_write(stop_.get(), 1);
  thread_.join();
}

/// No page is ever protected, so there are no faults to serve.
bool UnmapMonitor::watch(Range pages) const {
  uffdio_register request{.range = {pages.begin, pages.end - pages.begin},
                          .mode = UFFDIO_REGISTER_MODE_WP};
  return events_ >= 0 && ::ioctl(events_, UFFDIO_REGISTER, &request) == 0;
}

bool UnmapMonitor::is_settled(Range pages) const {
  uffdio_writeprotect unprotect{.range = {pages.begin, pages.end - pages.begin}, .mode = 0};
  return ::ioctl(events_, UFFDIO_WRITEPROTECT, &unprotect) == 0;
}

std::vector<UnmapMonitor::Range> UnmapMonitor::take_losses() {
  std::unique_lock lock(mutex_);
  const std::size_t count = std::exchange(count_, 0);
  if (count == 0) return {};
  const auto losses = losses_;
  lock.unlock();
  return {losses.begin(), losses.begin() + static_cast<std::ptrdiff_t>(count)};
}

void UnmapMonitor::attend() noexcept {
  std::array awaited{pollfd{events_, POLLIN, 0}, pollfd{stop_.get(), POLLIN, 0}};
  while (::poll(awaited.data(), awaited.size(), -1) < 0 || awaited[1].revents == 0) {
    const std::scoped_lock lock(mutex_);
    uffd_msg event{};
    if (::read(events_, &event, sizeof event) != sizeof event) continue;
    Range lost{event.arg.remove.start, event.arg.remove.end};
    if (event.event == UFFD_EVENT_REMAP) {
      lost = {event.arg.remap.from, event.arg.remap.from + event.arg.remap.len};
    }
    if (count_ == losses_.size()) {
      const Range last = losses_[--count_];
      lost = {std::min(lost.begin, last.begin), std::max(lost.end, last.end)};
    }
    losses_[count_++] = lost;
  }
  ::close(events_);  // Here, as a thread frees memory when it ends.
}

}  // namespace rondo::detail
