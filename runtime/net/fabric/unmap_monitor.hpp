#pragma once
#include <rondo/runtime/base/bytes.hpp>
#include <rondo/runtime/base/descriptor.hpp>

#include <array>
#include <mutex>
#include <thread>
#include <vector>

namespace rondo::detail {

/// Learns from the kernel, by userfaultfd, when addresses lose their pages: to munmap, mremap or
/// madvise, as within `free`. The call that takes them waits until a thread here has taken note.
class UnmapMonitor {
 public:
  struct Range {
    std::uintptr_t begin;
    std::uintptr_t end;
  };

  UnmapMonitor();
  UnmapMonitor(const UnmapMonitor&) = delete;
  UnmapMonitor& operator=(const UnmapMonitor&) = delete;
  ~UnmapMonitor();

  /// False if it cannot be done, as for a mapped file, or where userfaultfd is forbidden.
  bool watch(Range pages) const;
  /// False if another thread is just now changing what is watched, or has mapped these anew.
  bool is_settled(Range pages) const;
  /// All that has been lost since the last call, and perhaps more.
  std::vector<Range> take_losses();

 private:
  void attend() noexcept;

  int events_ = -1;  // The thread closes it.
  Descriptor stop_;
  // Nobody allocates or frees while holding it, as that may be the very call that is waiting.
  std::mutex mutex_;
  std::array<Range, 64> losses_{};
  std::size_t count_ = 0;
  std::thread thread_;
};

}  // namespace rondo::detail
