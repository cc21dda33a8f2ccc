#pragma once
#include <rondo/partition/graph/shuffle/chunk.hpp>
#include <rondo/partition/graph/shuffle/context.hpp>

namespace rondo::graph::detail {

struct Owner;

/// The owner actors of all ranks. Both calls move from `chunk`.
class Owners {
 public:
  Owners(Context& context, std::vector<ActorRef<Owner>> actors)
      : context_(context), actors_(std::move(actors)), told_(actors_.size()) {}

  Owners(const Owners&) = delete;
  ~Owners();

  Context& context() const noexcept { return context_; }
  /// Waits while that owner's mailbox is full.
  Task<> tell(int rank, Chunk& chunk);
  /// The answer is empty if that rank has failed, which the next `gather` reports.
  Task<ByteVector> ask(int rank, Chunk& chunk);
  /// Waits until all that any rank has told is handled. It throws as `Context::gather` does.
  Task<> settle();

 private:
  Context& context_;
  std::vector<ActorRef<Owner>> actors_;
  std::vector<char> told_;
};

/// Awaits `body` on every rank, while an owner actor on each passes chunks to `handler`, one at a
/// time. It ends when all ranks have settled.
Task<> serve(Context& context, ChunkHandler handler, std::function<Task<>(Owners&)> body);

}  // namespace rondo::graph::detail
