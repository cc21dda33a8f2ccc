#include <rondo/collectives/algorithms/algorithms.hpp>
#include <rondo/collectives/detail/collective_actor.hpp>
#include <rondo/runtime/result.hpp>

#include <fmt/core.h>

namespace rondo {
namespace detail {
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

/// Reduces the buffers into the first, reduces that among the ranks, and copies it to the others.
Task<> allreduce_several(const Recipe& recipe, Team& ranks, Work work,
                         std::span<const Buffer> buffers) {
  std::vector<const std::byte*> inputs;
  for (const Buffer& buffer : buffers) inputs.push_back(buffer.data);
  const int terms =
      work.reducer.built_in == Reduction::average ? static_cast<int>(inputs.size()) : 1;
  // Floats are divided here already, or a float16 might overflow. Integers would lose a remainder.
  const bool divides_now = work.input.type >= DataType::float32;
  work.reducer({inputs, work.output.data, work.output.count, divides_now ? terms : 1});
  if (!divides_now) work.divisor *= terms;
  co_await run(recipe, ranks, work);
  for (const Buffer& buffer : buffers) copy_into(buffer, work.output.data);
}

}  // namespace

CollectiveActor::CollectiveActor(Engine& engine, Group described)
    : engine(engine),
      group(std::move(described)),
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

Task<> CollectiveActor::await_turn(std::uint32_t number, bool& has_turn) {
  if (busy_) {
    co_await callers_.wait(
        [&] { return fmt::format("its turn, as collective {} of \"{}\"", number, group.name); });
    has_turn = true;
  } else {
    busy_ = has_turn = true;
    co_await Yield();
  }
}

void CollectiveActor::pass_turn() noexcept {
  exchange.end();
  busy_ = !callers_.empty();  // The turn goes straight to the next, so nobody can jump the queue.
  callers_.wake_one();
}

void CollectiveActor::abandon(std::uint32_t number, const Call& call, bool has_turn) {
  const Error cause = to_error(std::current_exception());
  const Error first = exchange.revoke(number, exchange.failure_of(number, call, cause));
  if (has_turn) pass_turn();
  throw cause.code() == Code::cancelled && this_task_is_cancelled() ? cause : first;
}

}  // namespace detail

/// Runs the call in its turn. If that fails or is cancelled, so does the group.
Task<> Communicator::perform(std::shared_ptr<Actor> actor, Request made) {
  using namespace detail;
  const detail::Request& request = *made;
  Actor& self = *actor;
  const std::uint32_t number = self.started_++;
  const Call call = Call::of(request);
  bool has_turn = false;
  try {
    if (self.busy_ || self.engine.loop.spend()) {
      co_await self.await_turn(number, has_turn);
    } else {
      self.busy_ = has_turn = true;
    }
    const Span span(self.engine.tracer.get(), [&] { return to_text(call); });
    self.exchange.begin(number, call, self.timeout(request.timeout));
    const Work work = Work::check(request, self.group.rank, self.group.size());
    const Recipe& recipe = choose(self.everyone_, work, request.algorithm);
    self.last_algorithm = recipe.algorithm;
    if (request.lists && request.operation == Operation::allreduce) {
      co_await allreduce_several(recipe, self.everyone_, work, request.lists->buffers);
    } else {
      co_await run(recipe, self.everyone_, work);
    }
    if (!self.exchange.try_settle()) co_await self.exchange.settle();
  } catch (...) {
    self.abandon(number, call, has_turn);
  }
  self.pass_turn();
}

}  // namespace rondo
