#pragma once
#include <rondo/collectives/shm/shared_slots.hpp>

#include <functional>
#include <map>

namespace rondo::detail {

/// Has the kernel copy straight from the other members' inputs ("cross memory attach"), in place of
/// two copies through the slots.
///
/// The kernel must pin each page, so which way is quicker depends on the processor, and on where
/// the ranks run just now. Both give the same bytes. So now and then a call of each size is timed
/// both ways, and the calls that follow go by the kernel if that was clearly quicker.
///
/// Where the kernel refuses, as under Yama's ptrace_scope=1 or between containers, it copies twice.
class SingleCopy {
 public:
  /// Fills a place from that offset in a member's input.
  using Read = std::function<void(int member, std::size_t offset, const Buffer& place)>;

  explicit SingleCopy(Team& team) : team_(team) {}

  /// Does one call, by `once` or by `twice`. `input` is null if this member's is written to.
  Task<> move(Operation operation, std::size_t bytes, const Buffer* input,
              const std::function<void(Read)>& once, const std::function<Task<>()>& twice);

 private:
  struct Contest {
    std::uint8_t calls = 0;  // The next trial comes when it wraps around.
    bool is_quicker = false;
    Duration time{};
  };

  /// False, on every member, if the call must be done the other way.
  Task<bool> try_once(const Buffer* input, const std::function<void(Read)>& once);
  /// Whether every member gives true.
  Task<bool> all_agree(bool own);

  Team& team_;
  std::map<std::pair<Operation, int>, Contest> contests_;  // With the logarithm of the size.
  bool is_refused_ = false;
  std::uint64_t token_ = 0;
};

}  // namespace rondo::detail
