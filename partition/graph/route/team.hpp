#pragma once
#include <rondo/collectives/communicator.hpp>
#include <rondo/partition/graph/options.hpp>
#include <rondo/runtime/runtime.hpp>
#include <rondo/runtime/wire/codec.hpp>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace rondo::graph::detail {

/// The ranks of one partitioning, as one of them sees it.
///
/// A bad line or a full disk strikes one rank, while the others wait for it or send to it. So such
/// a failure is not thrown where it happens. The rank keeps it, skips its further work but goes on
/// answering, and at the next `gather` every rank throws the same error.
class Team {
 public:
  Team(Communicator world, const PartitionOptions& options)
      : world_(std::move(world)), options_(options) {}

  Communicator& world() noexcept { return world_; }
  int rank() const { return world_.rank(); }
  int size() const { return world_.size(); }
  const PartitionOptions& options() const noexcept { return options_; }
  /// The size of a chunk such that a few to and from every rank fit in a fixed amount of memory.
  std::size_t chunk_bytes() const;
  /// Writes a line to the log, on rank 0.
  void say(const std::string& line) const;

  /// Runs a blocking job away from the loop, unless this rank has failed, and keeps its failure.
  Task<> work(std::function<void()> job);
  /// The same for `job(0)` to `job(count - 1)`, a few at a time so that it can be cancelled.
  Task<> work_through(std::size_t count, std::function<void(std::size_t)> job);
  /// Keeps `failure`, unless there is an earlier one.
  void fail(const Error& failure);
  bool failed() const noexcept { return failure_.has_value(); }

  /// Gives every rank's value, or throws the failure of the lowest rank that has one.
  template <class T>
  Task<std::vector<T>> gather(const T& mine) {
    std::vector<std::byte> bytes = rondo::detail::to_bytes(mine);
    const auto all = co_await gather_bytes(std::move(bytes));
    std::vector<T> values;
    values.reserve(all.size());
    for (const auto& theirs : all) values.push_back(rondo::detail::from_bytes<T>(theirs));
    co_return values;
  }
  /// Waits for all ranks, and throws as `gather` does.
  Task<> agree();
  /// Throws an error that every rank is throwing at this point.
  [[noreturn]] void throw_together(const Error& failure);
  /// Whether that has happened, so that the ranks are still in step.
  bool failed_together() const noexcept { return failed_together_; }

 private:
  Task<std::vector<std::vector<std::byte>>> gather_bytes(std::vector<std::byte> mine);

  Communicator world_;
  PartitionOptions options_;
  std::optional<Error> failure_;
  bool failed_together_ = false;
};

/// Asks an actor to answer once it has handled all that this rank told it.
struct Flush {};

/// Spawns one actor on every rank, awaits `body(actors)` with them in rank order, and stops this
/// rank's actor however that ends. `body` must not end before all ranks are done with the actors.
template <class Actor, class State, class Body>
Task<> with_actor_on_each_rank(Team& team, std::shared_ptr<State> state, Body body) {
  constexpr ActorOptions kFewChunks{.mailbox = 4};
  ActorRef<Actor> mine = this_rank().spawn<Actor>(kFewChunks, std::move(state));
  std::exception_ptr failure;
  try {
    const std::vector<ActorRef<Actor>> actors = co_await team.gather(mine);
    Result<> result = co_await attempt(body(actors));
    // An actor stops early only if its rank has met a failure, which a collective will name.
    if (!result && result.error().code() == Code::stopped) co_await team.agree();
    result.value();
  } catch (...) {
    failure = std::current_exception();
  }
  co_await shield(mine.stop());
  if (failure) std::rethrow_exception(failure);
}

}  // namespace rondo::graph::detail
