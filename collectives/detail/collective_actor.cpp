#include <rondo/collectives/algorithms/algorithms.hpp>
#include <rondo/collectives/detail/collective_actor.hpp>
#include <rondo/runtime/result.hpp>

#include <fmt/core.h>

namespace rondo::detail {
namespace {

std::vector<int> in_job(const Group& group, std::span<const int> ranks) {
  std::vector<int> members;
  for (const int rank : ranks) members.push_back(group.members[rank]);
  return members;
}

bool shares_memory(const Topology& topology) {
  return topology.within_node == "shm" || topology.within_node == "sim";
}

/// Shared memory is fastest in pieces that stay in the cache. A socket wants few system calls.
std::size_t best_chunk_bytes(bool in_memory) {
  return in_memory ? 64 * std::size_t{1024} : kLargestPayload;
}

}  // namespace

CollectiveActor::CollectiveActor(Engine& engine, std::shared_ptr<const Group> described)
    : engine(engine),
      shared_group(std::move(described)),
      group(*shared_group),
      exchange(engine, group),
      post_office(engine, group, exchange),
      agreement(engine, group),
      neighbours_(in_job(group, group.topology->local_group(group.rank))),
      leading_(neighbours_[0] == engine.id ? in_job(group, group.topology->leaders)
                                           : std::vector<int>()),
      everyone_(
          exchange, group.members, group.rank, group.ring,
          best_chunk_bytes(shares_memory(*group.topology) && group.topology->nodes.size() == 1)),
      local_(exchange, neighbours_,
             static_cast<int>(std::ranges::find(neighbours_, engine.id) - neighbours_.begin()), {},
             best_chunk_bytes(shares_memory(*group.topology))),
      leaders_(exchange, leading_, group.topology->node_of[group.rank], {},
               best_chunk_bytes(false)),
      board_(engine, local_) {
  everyone_.topology = group.topology.get();
  everyone_.local = &local_;
  if (!leading_.empty()) everyone_.leaders = &leaders_;
  if (shares_memory(*group.topology) && local_.size() > 1 && local_.size() <= Board::kMostMembers) {
    local_.board = &board_;
    if (local_.size() == group.size()) everyone_.board = &board_;
  }
  exchange.set_neighbours(group.members[everyone_.left()], group.members[everyone_.right()]);
}

void CollectiveActor::set_chunk_bytes(std::size_t bytes) {
  everyone_.chunk_bytes = local_.chunk_bytes = leaders_.chunk_bytes = bytes;
  everyone_.bulk_bytes = local_.bulk_bytes = bytes;
}

bool CollectiveActor::retire() noexcept {
  board_.close();
  return exchange.revocation() == nullptr && !agreement.was_used();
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
  const Call call = Call::of(*request);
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
  try {
    exchange.begin(number, Call::of(*request), timeout(request->timeout));
    ::new (&work_) Work(Work::check(*request, group.rank, group.size()));  // With no copy.
    const Recipe& recipe = choose(everyone_, work_, request->algorithm);
    request->lease->last_algorithm = recipe.algorithm;
    Step rest = request->lists && request->operation == Operation::allreduce
                    ? allreduce_several(recipe, everyone_, work_, request->lists->buffers)
                    : run(recipe, everyone_, work_);
    if (!rest.is_done() || !exchange.try_settle()) {
      return finish(std::move(request), std::move(rest));
    }
  } catch (...) {
    abandon(number, exchange.call(), true);
  }
  pass_turn();
  return {};
}

/// Holds the request, as the work refers to it.
Task<> CollectiveActor::finish([[maybe_unused]] Owned request, Step rest) {
  try {
    co_await rest;
    if (!exchange.try_settle()) co_await exchange.settle();
  } catch (...) {
    abandon(exchange.number(), exchange.call(), true);
  }
  pass_turn();
}

void CollectiveActor::pass_turn() noexcept {
  exchange.end();
  busy_ = !callers_.empty();  // The turn goes straight to the next, so nobody can jump the queue.
  callers_.wake_one();
}

void CollectiveActor::abandon(std::uint32_t number, const Call& call, bool has_turn) {
  const Error cause = to_error(std::current_exception());
  const Error failure = exchange.failure_of(number, call, cause);
  // Anything else is a fact about the call or about another member, whatever becomes of this rank.
  const bool is_own = cause.code() == Code::cancelled || cause.code() == Code::failed ||
                      cause.code() == Code::system || exchange.holds_back_revocation();
  const Error first = is_own ? exchange.give_up(number, failure) : exchange.revoke(number, failure);
  if (has_turn) pass_turn();
  throw cause.code() == Code::cancelled && this_task_is_cancelled() ? cause : first;
}

}  // namespace rondo::detail
