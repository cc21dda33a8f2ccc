#include <rondo/partition/graph/shuffle/owner.hpp>
#include <rondo/partition/graph/shuffle/records.hpp>

#include <numeric>

namespace rondo::graph::detail {
namespace {

Task<> send_records(Owners& owners, std::size_t record_bytes, const Writer& write) {
  Context& context = owners.context();
  const std::size_t most = (context.chunk_bytes() / record_bytes + 1) * record_bytes;
  std::vector<Chunk> chunks;
  for (bool more = true; more && !context.worker.failure(); chunks.clear()) {
    co_await context.worker.run([&] {
      const std::vector<ByteView> all = write();
      more = !all.empty();
      for (int rank = 0; rank < std::ssize(all); ++rank) {
        for (std::size_t done = 0; done < all[rank].size(); done += most) {
          const ByteView some = all[rank].subspan(done, std::min(most, all[rank].size() - done));
          chunks.push_back({.part = rank, .bytes = {some.begin(), some.end()}});
        }
      }
    });
    for (Chunk& chunk : chunks) co_await owners.tell(static_cast<int>(chunk.part), chunk);
  }
}

}  // namespace

Task<> stream_bytes(Context& context, std::size_t record_bytes, Writer write, Reader read) {
  const auto take = [&](Chunk& chunk) {
    read(chunk.bytes);
    return ByteVector();
  };
  co_await serve(context, take,
                 [&](Owners& owners) { return send_records(owners, record_bytes, write); });
}

Task<> exchange_bytes(Context& context, Writer write, Reader read) {
  ByteVector sent;
  std::vector<std::size_t> sizes;
  co_await context.step([&] {
    for (const ByteView bytes : write()) {
      sent.insert(sent.end(), bytes.begin(), bytes.end());
      sizes.push_back(bytes.size());
    }
  });
  std::vector<std::size_t> their_sizes(sizes.size());
  co_await context.world().alltoall(sizes, their_sizes);
  ByteVector received(std::accumulate(their_sizes.begin(), their_sizes.end(), std::size_t{0}));
  co_await context.world().alltoall(sent, received, sizes, their_sizes);
  co_await context.step([&] { read(received); });
}

}  // namespace rondo::graph::detail
