#include <rondo/partition/graph/route/owner.hpp>
#include <rondo/partition/graph/route/placement.hpp>

#include <algorithm>
#include <array>
#include <cstring>

namespace rondo::graph::detail {
namespace {

/// About how many bytes of chunks are made between two visits to the loop.
constexpr std::size_t kBytesAtATime = std::size_t{2} << 20;

/// Where this rank's edges go in one owner's array, and the chunks being filled for it.
class EdgeLane {
 public:
  EdgeLane(int owner, std::int64_t first, std::int64_t count, std::int64_t owners_edges,
           std::size_t chunk_edges)
      : owner_(owner),
        next_(first),
        left_(count),
        owners_edges_(owners_edges),
        chunk_edges_(static_cast<std::int64_t>(chunk_edges)) {
    open();
  }

  void add(NodeId source, NodeId destination, std::vector<AddressedChunk>& ready) {
    const std::size_t at = filled_;
    filled_ = at + sizeof(NodeId);
    std::memcpy(&rows_[0][at], &source, sizeof(NodeId));
    std::memcpy(&rows_[1][at], &destination, sizeof(NodeId));
    if (at + sizeof(NodeId) == rows_[0].size()) close(ready);
  }

 private:
  /// The count is known, so the last chunk is made just as large as it will be.
  void open() {
    for (auto& row : rows_) row.resize(std::min(left_, chunk_edges_) * sizeof(NodeId));
    filled_ = 0;
  }

  void close(std::vector<AddressedChunk>& ready) {
    const auto edges = static_cast<std::int64_t>(filled_ / sizeof(NodeId));
    for (const std::int64_t row : {0, 1}) {
      const std::uint64_t offset = (row * owners_edges_ + next_) * sizeof(NodeId);
      ready.push_back({owner_, {offset, std::exchange(rows_[row], {})}});
    }
    next_ += edges;
    left_ -= edges;
    open();
  }

  std::array<std::vector<std::byte>, 2> rows_;
  std::size_t filled_ = 0;
  int owner_;
  std::int64_t next_;
  std::int64_t left_;
  std::int64_t owners_edges_;
  std::int64_t chunk_edges_;
};

Task<std::shared_ptr<ArrayWriter>> make(Team& team, const ArrayFactory& make_array,
                                        std::string_view name, const Layout& layout) {
  std::shared_ptr<ArrayWriter> array;
  co_await team.work([&] { array = make_array(std::string(name), layout); });
  co_return array;
}

}  // namespace

Task<RangeBook> place_edges(Team& team, EdgeSource& edges, const RangeBook& nodes,
                            const ArrayFactory& make_array) {
  const End by = team.options().by;
  std::array<std::vector<NodeId>, 2> buffers;

  std::vector<std::int64_t> to_owner(team.size());
  co_await team.work_through(edges.blocks(), [&](std::size_t block) {
    for (const NodeId node : edges.read(block, by, buffers[0])) ++to_owner[nodes.owner(node)];
  });
  const auto sender_to_owner = co_await team.gather(to_owner);

  // An owner's edges lie in the order of their senders, which is the order of the input.
  const std::size_t chunk_edges = std::max<std::size_t>(1, team.chunk_bytes() / sizeof(NodeId));
  std::vector<EdgeLane> lanes;
  std::vector<std::int64_t> bounds;
  for (int owner = 0; owner < team.size(); ++owner) {
    std::int64_t before_mine = 0;
    std::int64_t all = 0;
    for (int sender = 0; sender < team.size(); ++sender) {
      if (sender == team.rank()) before_mine = all;
      all += sender_to_owner[sender][owner];
    }
    lanes.emplace_back(owner, before_mine, to_owner[owner], all, chunk_edges);
    bounds.push_back(all + (bounds.empty() ? 0 : bounds.back()));
  }
  RangeBook book(std::move(bounds));

  std::size_t block = 0;
  const auto make_chunks = [&](std::vector<AddressedChunk>& ready) {
    for (; block < edges.blocks() && ready.size() * chunk_edges * sizeof(NodeId) < kBytesAtATime;
         ++block) {
      const auto sources = edges.read(block, End::source, buffers[0]);
      const auto destinations = edges.read(block, End::destination, buffers[1]);
      const auto deciding = by == End::source ? sources : destinations;
      for (std::size_t i = 0; i < sources.size(); ++i) {
        lanes[nodes.owner(deciding[i])].add(sources[i], destinations[i], ready);
      }
    }
    return block < edges.blocks();
  };
  const Layout layout{.shape = {2, book.size(team.rank())}};
  auto array = co_await make(team, make_array, kEdgeIndex, layout);
  co_await deliver(team, std::move(array), make_chunks);
  co_return book;
}

Task<> place_names(Team& team, const NameShare& names, const RangeBook& nodes,
                   const ArrayFactory& make_array) {
  const std::size_t width = names.type.bytes;
  const auto chunk_names =
      static_cast<NodeId>(std::max<std::size_t>(1, team.chunk_bytes() / width));

  NodeId next = names.begin;
  const auto make_chunks = [&](std::vector<AddressedChunk>& ready) {
    for (std::size_t made = 0; next < names.end && made < kBytesAtATime;) {
      const int owner = nodes.owner(next);
      const NodeId count = std::min({chunk_names, names.end - next, nodes.end(owner) - next});
      std::vector<std::byte> bytes(count * width);
      names.encode(next, bytes);
      made += bytes.size();
      ready.push_back({owner, {(next - nodes.begin(owner)) * width, std::move(bytes)}});
      next += count;
    }
    return next < names.end;
  };
  const Layout layout{.type = names.type, .shape = {nodes.size(team.rank())}};
  auto array = co_await make(team, make_array, kNodeNames, layout);
  co_await deliver(team, std::move(array), make_chunks);
}

}  // namespace rondo::graph::detail
