#pragma once
#include <rondo/collectives/actor/call_meter.hpp>
#include <rondo/collectives/agreement/evictor.hpp>
#include <rondo/collectives/communicator.hpp>
#include <rondo/collectives/group/checked_call.hpp>
#include <rondo/collectives/p2p/point_to_point.hpp>
#include <rondo/collectives/shm/single_copy.hpp>

namespace rondo::detail {

/// Owns one group's calls on this rank: numbers them as they start, and runs them one at a time.
///
/// Its mailbox is the queue of callers. A call runs on its caller's own chain, so when the actor is
/// idle there is no hop and no allocation.
class CollectiveActor {
 public:
  CollectiveActor(Engine& engine, std::shared_ptr<const Group> described);

  // What a Communicator keeps to itself.
  static CollectiveActor& of(const Communicator& handle) { return handle.lease_->actor(); }
  static Communicator handle_on(std::shared_ptr<Lease> lease) {
    return Communicator(std::move(lease));
  }
  /// One of the calls that make a group, with the timeout of `parent`.
  static Task<> perform(const Communicator& handle, const Communicator& parent, Operation operation,
                        ConstAnySpan own = {}, AnySpan all = {}, int root = 0) {
    Communicator::Request request = handle.request(operation, own, all, root);
    request->algorithm = Algorithm::automatic;
    request->timeout = parent.timeout_;
    return Communicator::perform(std::move(request));
  }

  Duration timeout(std::optional<Duration> own) const {
    return own.value_or(engine.limits.timeout);
  }
  /// For tests, so that small buffers take the paths of large ones.
  void set_chunk_bytes(std::size_t bytes);

  Engine& engine;
  const std::shared_ptr<const Group> shared_group;
  const Group& group;
  Revocation revocation;
  CallChecker calls;
  Exchange exchange;
  PointToPoint point_to_point;
  Agreement agreement;
  Evictor evictor;
  /// The world does, and then each successor in turn.
  bool admits_newcomers = false;
  /// How many groups have been made of this one in each way, by a hash of the way.
  std::map<std::uint64_t, std::uint64_t> offspring;

 private:
  friend Request;
  using Owned = std::unique_ptr<Request>;

  // Each gives an empty task if the call is done. If it fails or is cancelled, so does the group.
  Task<> accept(Owned request);
  Task<> perform_in_turn(Owned request, std::uint32_t number, bool yields);
  Task<> perform_now(Owned& request, std::uint32_t number);
  Task<> finish(Owned request, Step rest);
  void pass_turn() noexcept;
  /// For the exception that is being handled.
  [[noreturn]] void abandon(std::uint32_t number, const Fingerprint& call, bool has_turn);

  CallMeter& meter_ = engine.services.get<CallMeter>(engine);
  Team everyone_;
  Team local_;
  Team leaders_;
  SharedSlots slots_;
  SingleCopy single_copy_{local_};
  CheckedCall work_;  // Of the call that has the turn.
  std::uint32_t started_ = 0;
  bool busy_ = false;
  WaitQueue callers_;
};

}  // namespace rondo::detail
