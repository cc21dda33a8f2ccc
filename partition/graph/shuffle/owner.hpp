#pragma once
#include <rondo/partition/graph/shuffle/chunk.hpp>
#include <rondo/partition/graph/shuffle/team.hpp>

namespace rondo::graph::detail {

struct Owner;

/// The owner actors of all ranks. Both calls move from `chunk`.
class Owners {
 public:
  Owners(Team& team, std::vector<ActorRef<Owner>> actors)
      : team_(team), actors_(std::move(actors)), told_(actors_.size()) {}

  Owners(const Owners&) = delete;
  ~Owners();

  Team& team() const noexcept { return team_; }
  /// Waits while that owner's mailbox is full.
  Task<> tell(int rank, Chunk& chunk);
  /// The answer is empty if that rank has failed, which the next `gather` reports.
  Task<Buffer> ask(int rank, Chunk& chunk);
  /// Waits until all that any rank has told is handled. It throws as `Team::gather` does.
  Task<> settle();

 private:
  Team& team_;
  std::vector<ActorRef<Owner>> actors_;
  std::vector<char> told_;
};

/// Awaits `body` on every rank, while an owner actor on each passes chunks to `handler`, one at a
/// time. It ends when all ranks have settled.
Task<> serve(Team& team, ChunkHandler handler, std::function<Task<>(Owners&)> body);

}  // namespace rondo::graph::detail
