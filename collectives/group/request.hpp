#pragma once
#include <rondo/collectives/algorithm.hpp>
#include <rondo/collectives/kernels/reducer.hpp>
#include <rondo/runtime/task.hpp>
#include <rondo/runtime/time.hpp>

#include <memory>
#include <optional>
#include <vector>

namespace rondo::detail {

/// The numbers travel between ranks. The last three move data as an allgather or a barrier does.
enum class Operation : std::uint8_t {
  barrier,
  allreduce,
  reduce,
  reduce_scatter,
  scan,
  exclusive_scan,
  broadcast,
  allgather,
  gather,
  scatter,
  alltoall,
  split,
  duplicate,
  subgroup,
};

constexpr bool reduces(Operation operation) {
  return operation >= Operation::allreduce && operation <= Operation::exclusive_scan;
}

class CollectiveActor;
struct Group;

/// What the handles on one group share. It may outlive the rank.
struct Lease {
  /// Throws `Code::invalid_argument` unless the caller is a task of the group's own rank.
  CollectiveActor& actor() const {
    if (current_pool != loop || live_actor == nullptr) [[unlikely]] {
      throw_foreign();
    }
    return *live_actor;
  }
  [[noreturn]] void throw_foreign() const;

  std::shared_ptr<const Group> group;
  const Pool* loop;
  CollectiveActor* live_actor;  ///< Null once the rank has ended.
  Algorithm last_algorithm = Algorithm::automatic;
};

/// A collective call as its caller made it, not yet checked. It is the task that the caller awaits,
/// so one that never has to wait needs no coroutine.
struct Request final : Deferred, Pooled {
  Request(const std::shared_ptr<Lease>& lease, Operation operation, const Buffer& input,
          const Buffer& output, int root) noexcept
      : lease(lease), operation(operation), root(root), input(input), output(output) {}
  Task<> start() override;
  std::string describe() const override;

  struct Lists {
    /// Where each member's part starts, and the last one ends.
    std::vector<std::size_t> bounds;
    std::vector<std::size_t> output_bounds;  ///< For an alltoall.
    std::vector<Buffer> buffers;             ///< For an allreduce of several.
  };

  std::shared_ptr<Lease> lease;
  Operation operation;
  Algorithm algorithm = Algorithm::automatic;
  int root;
  Buffer input;
  Buffer output;
  Reducer reducer;
  std::unique_ptr<Lists> lists;
  std::optional<Duration> timeout;  ///< In place of the job's.
};

/// A sum that overflows stays at the largest number, and so fits no buffer.
std::vector<std::size_t> bounds_of(std::span<const std::size_t> counts);

}  // namespace rondo::detail
