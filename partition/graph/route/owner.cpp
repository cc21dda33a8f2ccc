#include <rondo/partition/graph/route/owner.hpp>

namespace rondo::graph::detail {

struct OwnedArray {
  std::shared_ptr<ArrayWriter> writer;
  std::optional<Error> failure;
};

struct Owner {
  std::shared_ptr<OwnedArray> array;

  Task<> handle(Chunk chunk) const {
    if (array->failure) co_return;  // Senders must still be able to finish.
    const auto write = [&] { array->writer->write(chunk.offset, chunk.bytes); };
    const Result<> written = co_await attempt(offload(write));
    if (!written) array->failure = written.error();
  }
  void handle(Flush /*flush*/) const {}
};

Task<> deliver(Team& team, std::shared_ptr<ArrayWriter> mine, ChunkMaker make_chunks) {
  const auto array = std::make_shared<OwnedArray>(OwnedArray{.writer = std::move(mine)});

  const auto stream = [&](const std::vector<ActorRef<Owner>>& owners) -> Task<> {
    std::vector<bool> told(owners.size());
    std::vector<AddressedChunk> ready;
    for (bool more = true; more && !team.failed(); ready.clear()) {
      co_await team.work([&] { more = make_chunks(ready); });
      for (AddressedChunk& next : ready) {
        told[next.owner] = true;
        co_await owners[next.owner].tell<Chunk>(next.chunk.offset, std::move(next.chunk.bytes));
      }
    }
    for (std::size_t owner = 0; owner < owners.size(); ++owner) {
      if (told[owner]) co_await owners[owner].ask(Flush{});
    }
    co_await team.agree();
  };
  co_await with_actor_on_each_rank<Owner>(team, array, stream);

  if (array->failure) team.fail(*array->failure);
  co_await team.work([&] { array->writer->finish(); });
  co_await team.agree();
}

}  // namespace rondo::graph::detail
