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

Task<> Request::start() {
  CollectiveActor::Owned self(this);
  return actor->accept(std::move(self));
}

Task<> CollectiveActor::accept(Owned request) {
  const std::uint32_t number = started_++;
  if (busy_ || engine.loop.spend() || engine.tracer) [[unlikely]] {
    return perform_in_turn(std::move(request), number);
  }
  busy_ = true;
  return perform_now(request, number);
}

Task<> CollectiveActor::perform_in_turn(Owned request, std::uint32_t number) {
  const Call call = Call::of(*request);
  const bool has_turn = !std::exchange(busy_, true);
  try {
    if (has_turn) {
      co_await Yield();
    } else {
      co_await callers_.wait(
          [&] { return fmt::format("its turn, as collective {} of \"{}\"", number, group.name); });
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
    last_algorithm = recipe.algorithm;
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
  const Error first = exchange.revoke(number, exchange.failure_of(number, call, cause));
  if (has_turn) pass_turn();
  throw cause.code() == Code::cancelled && this_task_is_cancelled() ? cause : first;
}

}  // namespace rondo::detail
