#include <rondo/collectives/actor/collective_actor.hpp>
#include <rondo/collectives/algorithms/algorithms.hpp>
#include <rondo/runtime/result.hpp>

#include <fmt/core.h>

namespace rondo::detail {
namespace {

int place_in(const std::vector<int>& sorted, int rank) {
  return static_cast<int>(std::ranges::lower_bound(sorted, rank) - sorted.begin());
}

bool shares_memory(const Topology& topology) {
  return topology.within_node == "shm" || topology.within_node == "sim";
}

/// Shared memory is fastest in pieces that stay in the cache. A socket wants few system calls, and
/// a fabric few writes.
std::size_t best_chunk_bytes(const Topology& topology, bool within_nodes, bool between_nodes) {
  if (!between_nodes && shares_memory(topology)) return 64 * std::size_t{1024};
  const bool is_fabric = !within_nodes && topology.between_nodes == "fabric";
  return is_fabric ? kLargestFabricPayload : kLargestPayload;
}

}  // namespace

CollectiveActor::CollectiveActor(Engine& engine, std::shared_ptr<const Group> described)
    : engine(engine),
      shared_group(std::move(described)),
      group(*shared_group),
      revocation(engine, group),
      calls(group, revocation),
      exchange(engine, group, calls, revocation),
      point_to_point(engine, group, calls, revocation),
      agreement(engine, group),
      evictor(engine, group, calls, revocation, agreement),
      everyone_(exchange, group.members, group.rank, group.roster->ring,
                best_chunk_bytes(group.topology, group.topology.nodes.size() < group.members.size(),
                                 group.topology.nodes.size() > 1)),
      local_(exchange, group.roster->nodes[group.topology.node_of[group.rank]],
             place_in(group.topology.local_group(group.rank), group.rank), {},
             best_chunk_bytes(group.topology, true, false)),
      leaders_(exchange, group.roster->leaders, group.topology.node_of[group.rank], {},
               best_chunk_bytes(group.topology, false, true)),
      slots_(engine, local_) {
  everyone_.topology = &group.topology;
  everyone_.local = &local_;
  everyone_.leaders_chunk_bytes = leaders_.chunk_bytes;
  everyone_.depth = leaders_.depth = group.roster->depth;
  if (local_.rank() == 0) everyone_.leaders = &leaders_;
  if (shares_memory(group.topology) && local_.size() > 1 &&
      local_.size() <= SharedSlots::kMostMembers) {
    local_.slots = &slots_;
    everyone_.single_copy = local_.single_copy = &single_copy_;
    if (local_.size() == group.size()) everyone_.slots = &slots_;
  }
  exchange.attach(group.members[everyone_.left()], group.members[everyone_.right()]);
  point_to_point.attach();
}

void CollectiveActor::set_chunk_bytes(std::size_t bytes) {
  everyone_.chunk_bytes = local_.chunk_bytes = leaders_.chunk_bytes = bytes;
  everyone_.leaders_chunk_bytes = bytes;
  everyone_.bulk_bytes = local_.bulk_bytes = bytes;
}

Task<> Request::start() {
  CollectiveActor::Owned self(this);
  return lease->actor().accept(std::move(self));
}

Task<> CollectiveActor::accept(Owned request) {
  const std::uint32_t number = started_++;
  const bool yields = !busy_ && engine.loop.spend();
  if (busy_ || yields || engine.tracer) [[unlikely]] {
    return perform_in_turn(std::move(request), number, yields);
  }
  busy_ = true;
  return perform_now(request, number);
}

Task<> CollectiveActor::perform_in_turn(Owned request, std::uint32_t number, bool yields) {
  const Fingerprint call = Fingerprint::of(*request);
  const bool has_turn = !std::exchange(busy_, true);
  try {
    if (yields) co_await Yield();
    if (!has_turn) {
      co_await callers_.wait(
          [&] { return fmt::format("its turn, as collective {} of \"{}\"", number, group.name); },
          Wait::Kind::quiet);
    }
  } catch (...) {
    abandon(number, call, has_turn);
  }
  const Span span(engine.tracer.get(), [&] { return to_text(call); });
  co_await Step(perform_now(request, number));
}

Task<> CollectiveActor::perform_now(Owned& request, std::uint32_t number) {
  const CallMeter::Start timing(meter_, request->operation);
  try {
    exchange.begin(number, Fingerprint::of(*request), timeout(request->timeout));
    post_ahead(everyone_, *request);
    CheckedCall::check(*request, group.rank, group.size(), work_);
    const AlgorithmEntry& entry = choose(everyone_, work_, request->algorithm);
    request->lease->last_algorithm = entry.algorithm;
    Task<> rest = request->lists && request->operation == Operation::allreduce
                      ? allreduce_several(entry, everyone_, work_, request->lists->buffers)
                      : start(entry, everyone_, work_);
    if (rest || !exchange.try_settle()) {
      return finish(std::move(request), std::move(rest));
    }
  } catch (...) {
    abandon(number, calls.call(), true);
  }
  pass_turn();
  return {};
}

/// Holds the request, as the work refers to it.
Task<> CollectiveActor::finish(Owned request, Step rest) {
  Stopwatch& time = meter_.rest_of(request->operation);
  time.start(engine.loop);
  try {
    co_await rest;
    if (!exchange.try_settle()) co_await exchange.settle();
  } catch (...) {
    time.stop(engine.loop);
    abandon(calls.number(), calls.call(), true);
  }
  time.stop(engine.loop);
  pass_turn();
}

void CollectiveActor::pass_turn() noexcept {
  exchange.end();
  busy_ = !callers_.empty();  // The turn goes straight to the next, so nobody can jump the queue.
  callers_.wake_one();
}

void CollectiveActor::abandon(std::uint32_t number, const Fingerprint& call, bool has_turn) {
  const Error cause = to_error(std::current_exception());
  const Error failure = calls.failure_of(number, call, cause);
  // Anything else is a fact about the call or about another member, whatever becomes of this rank.
  const bool is_own = cause.code() == Code::cancelled || cause.code() == Code::failed ||
                      cause.code() == Code::system || revocation.is_held_back();
  const Error first =
      is_own ? revocation.give_up(number, failure) : revocation.revoke(number, failure);
  if (has_turn) pass_turn();
  throw cause.code() == Code::cancelled && this_task_is_cancelled() ? cause : first;
}

}  // namespace rondo::detail
