#include <rondo/partition/graph/shuffle/owner.hpp>
#include <rondo/runtime/actor/in_time.hpp>
#include <rondo/runtime/task/engine.hpp>

namespace rondo::graph::detail {

/// What an owner shares with the `serve` that it works for. On a rank that is ended from outside,
/// stopping an actor does not wait for it, so `serve` closes this and waits here.
struct Desk {
  struct Shift {
    explicit Shift(Desk& at) : desk(at) { desk.busy = true; }
    Shift(const Shift&) = delete;
    ~Shift() {
      desk.busy = false;
      desk.until_idle.wake_all();
    }
    Desk& desk;
  };

  Context& context;
  ChunkHandler handler;
  bool open = true;
  bool busy = false;
  rondo::detail::WaitQueue until_idle;
};

struct Owner {
  std::shared_ptr<Desk> desk;

  /// An empty chunk only asks whether those before it are done.
  Task<ByteVector> handle(Chunk chunk) const {
    ByteVector answer;
    if (chunk.bytes.empty() || !desk->open) co_return answer;
    const Desk::Shift shift(*desk);
    co_await desk->context.worker.run([&] { answer = desk->handler(chunk); });
    co_return answer;
  }
};

/// Chunks that were not settled are lost with the call, which reports its own failure.
Owners::~Owners() {
  auto& unobserved = *rondo::detail::Loop::current().engine().unobserved;
  for (std::size_t rank = 0; rank < told_.size(); ++rank) {
    if (told_[rank] == 0) continue;
    const auto address = rondo::detail::Codec<ActorRef<Owner>>::address(actors_[rank]);
    unobserved.observe(rondo::detail::UnobservedErrors::Cause::actor(address.rank, address.id));
  }
}

Task<> Owners::tell(int rank, Chunk& chunk) {
  told_[rank] = 1;
  return rondo::detail::in_time(actors_[rank].rank(), "partitioning",
                                actors_[rank].tell(moved(chunk)));
}

Task<ByteVector> Owners::ask(int rank, Chunk& chunk) {
  return rondo::detail::in_time(actors_[rank].rank(), "partitioning",
                                actors_[rank].ask(moved(chunk)));
}

Task<> Owners::settle() {
  for (int rank = 0; rank < context_.size(); ++rank) {
    Chunk nothing;
    if (told_[rank] != 0) co_await ask(rank, nothing);
    told_[rank] = 0;
  }
  co_await context_.agree();
}

Task<> serve(Context& context, ChunkHandler handler, std::function<Task<>(Owners&)> body) {
  constexpr ActorOptions kFewChunks{.mailbox = 4};
  const std::shared_ptr<Desk> desk(new Desk{context, std::move(handler)});
  const ActorRef<Owner> mine = this_rank().spawn<Owner>(kFewChunks, desk);
  std::exception_ptr failure;
  try {
    std::vector<ActorRef<Owner>> actors = co_await context.gather(mine);
    Owners owners(context, std::move(actors));
    Result<> result = co_await attempt(body(owners));
    if (result) result = co_await attempt(owners.settle());
    // An actor stops early only if its rank has met a failure, which a collective will name.
    if (!result && result.error().code() == Code::stopped) co_await context.agree();
    result.value();
    // A handler may have failed after its own rank had agreed.
    co_await context.agree();
  } catch (...) {
    failure = std::current_exception();
  }
  desk->open = false;
  while (desk->busy) {
    co_await desk->until_idle.wait("its owner's last chunk", rondo::detail::Wait::OnCancel::stay);
  }
  co_await shield(mine.stop());
  if (failure) std::rethrow_exception(failure);
}

}  // namespace rondo::graph::detail
