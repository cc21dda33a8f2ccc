#include <rondo/collectives/elastic/state_transfer.hpp>
#include <rondo/runtime/base/region.hpp>
#include <rondo/runtime/concurrency.hpp>
#include <rondo/runtime/offload.hpp>

#include <algorithm>

namespace rondo::detail {
namespace {

constexpr std::size_t kMostStripes = 4;
constexpr std::size_t kServedByEach = 3;

struct ImageSummary {
  std::uint64_t layout = 0;
  std::uint64_t head_bytes = 0;
  std::uint64_t block_bytes = 0;
};

/// One of `count` equal stretches of the blocks, taken end to end.
template <class Span>
std::vector<Span> stripe_of(const std::vector<Span>& blocks, std::size_t index, std::size_t count) {
  const std::uint64_t total = total_bytes(blocks);
  const std::uint64_t first = total * index / count;
  const std::uint64_t end = total * (index + 1) / count;
  std::vector<Span> pieces;
  std::uint64_t offset = 0;
  for (const Span& block : blocks) {
    const std::uint64_t from = std::max(first, offset);
    const std::uint64_t to = std::min(end, offset + block.size());
    if (from < to) pieces.push_back(block.subspan(from - offset, to - from));
    offset += block.size();
  }
  return pieces;
}

Task<> send_pieces(Communicator group, std::vector<Bytes> pieces, int to) {
  for (const Bytes piece : pieces) co_await group.send(piece, to);
}

Task<> receive_pieces(Communicator group, std::vector<MutableBytes> pieces, int from) {
  for (const MutableBytes piece : pieces) {
    const Received got = co_await group.receive(piece, from);
    if (got.count != piece.size()) throw Error(Code::mismatch, "the state's arrays differ in size");
  }
}

/// Fresh pages cost several times as much as the copy into them, so other cores take them ahead of
/// it.
Task<> prefault_pieces(std::vector<MutableBytes> pieces) {
  if (total_bytes(pieces) < kBulkBytes) co_return;
  co_await offload([&pieces] { std::ranges::for_each(pieces, prefault); });
}

/// The first of `sources` sends the head too.
Task<> take_state(Communicator group, std::vector<int> sources, ImageSummary summary,
                  Replica& replica) {
  std::vector<std::byte> head(summary.head_bytes);
  co_await group.receive(head, sources[0]);
  const std::vector<MutableBytes> blocks = co_await replica.prepare(head, summary.block_bytes);
  if (total_bytes(blocks) != summary.block_bytes) {
    throw Error(Code::mismatch, "the job's state is of another size than this rank's");
  }
  std::vector<Task<>> stripes;
  stripes.reserve(2 * sources.size());
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const std::vector<MutableBytes> pieces = stripe_of(blocks, i, sources.size());
    stripes.push_back(prefault_pieces(pieces));
    stripes.push_back(receive_pieces(group, pieces, sources[i]));
  }
  co_await when_all(std::move(stripes));
  co_await replica.complete();
}

}  // namespace

Task<bool> transfer_state(Communicator group, std::vector<int> holders, std::vector<int> lacking,
                          Replica& replica) {
  lacking.resize(std::min(lacking.size(), kServedByEach * holders.size()));
  holders.resize(std::min(holders.size(), kMostStripes * lacking.size()));
  Replica::Image image;
  if (std::ranges::count(holders, group.rank()) > 0) image = co_await replica.describe();
  std::vector<ImageSummary> summaries(group.size());
  const ImageSummary own{image.layout, image.head.size(), total_bytes(image.blocks)};
  co_await group.allgather(one(own), summaries);
  // Equal states may lie in different orders, as hash tables do.
  const std::uint64_t layout = summaries[holders[0]].layout;
  std::erase_if(holders, [&](int holder) { return summaries[holder].layout != layout; });

  const std::size_t stripes = std::min(holders.size(), kMostStripes);
  std::vector<Task<>> work;
  bool takes = false;
  for (std::size_t i = 0; i < lacking.size(); ++i) {
    std::vector<int> sources;
    for (std::size_t stripe = 0; stripe < stripes; ++stripe) {
      sources.push_back(holders[(i * stripes + stripe) % holders.size()]);
      if (sources.back() != group.rank()) continue;
      std::vector<Bytes> pieces = stripe_of(image.blocks, stripe, stripes);
      if (stripe == 0) pieces.insert(pieces.begin(), image.head);
      work.push_back(send_pieces(group, std::move(pieces), lacking[i]));
    }
    if (lacking[i] != group.rank()) continue;
    work.push_back(take_state(group, sources, summaries[sources[0]], replica));
    takes = true;
  }
  co_await when_all(std::move(work));
  co_return takes;
}

}  // namespace rondo::detail
