// The blocks are dealt out to the ranks. Nodes are numbered block by block, so that the graph
// without its cut edges has each block's rows together on one rank, which bisects them.
#include <rondo/partition/graph/cut/mincut/bisection/bisection.hpp>
#include <rondo/partition/graph/cut/mincut/bisection/splitting.hpp>
#include <rondo/partition/graph/cut/mincut/levels/builder.hpp>
#include <rondo/partition/graph/cut/mincut/levels/sieve.hpp>

#include <cmath>

namespace rondo::graph::detail::mincut {
namespace {

/// Some rows whose heads are all among them, as a graph of their own, with its arcs sorted.
Graph slice_of(const Graph& whole, Node first, Node rows, Node first_id) {
  Graph slice{.constraints = whole.constraints};
  std::vector<std::uint64_t> arcs;
  for (Node row = first; row < first + rows; ++row, arcs.clear()) {
    whole.for_arcs(row, [&](Node head, Weight weight) {
      arcs.push_back(std::uint64_t{head - first_id} << 32 | weight);
    });
    std::ranges::sort(arcs);
    for (const std::uint64_t arc : arcs) {
      slice.heads.push_back(static_cast<Node>(arc >> 32));
      slice.weights.push_back(static_cast<Weight>(arc));
    }
    slice.starts.push_back(std::ssize(slice.heads));
    slice.loads.insert(slice.loads.end(), whole.load(row).begin(), whole.load(row).end());
  }
  return slice;
}

std::array<int, 2> halves_of(int parts) { return {parts - parts / 2, parts / 2}; }

Caps caps_for(const Graph& block, int parts, const Quota& quota, const Numbers& leeway) {
  // A block that is lighter than it may be has slack to spare, but neither side may starve.
  constexpr double kMostImbalance = 1.25;
  const Numbers totals = block.totals();
  Caps caps;
  for (const int side : {0, 1}) {
    const int half = halves_of(parts)[side];
    for (int i = 0; i < quota.constraints(); ++i) {
      const double due = static_cast<double>(totals[i]) * half / parts;
      const double cap = std::min<double>(quota.cap(half, i), due * kMostImbalance);
      caps[side].push_back(
          static_cast<std::int64_t>(std::max({cap, std::ceil(due), due + leeway[i]})));
    }
  }
  return caps;
}

/// Leaves each node's new id in `image`, by index, and gives the book of the blocks.
Task<RangeBook> number_by_block(Context& context, const Level& level, std::size_t count,
                                const std::vector<Block>& blocks, std::vector<Node>& image) {
  Numbers sizes(count);
  Numbers next(count);
  for (const Block block : blocks) ++sizes[block];
  co_await context.world().exclusive_scan(sizes, next);
  co_await context.world().allreduce(sizes);
  const RangeBook book = RangeBook::of_sizes(std::move(sizes));
  co_await context.step([&] {
    image.resize(level.ids.size());
    for (Node row = 0; row < blocks.size(); ++row) {
      image[level.index_of(row)] = static_cast<Node>(book.begin(blocks[row]) + next[blocks[row]]++);
    }
  });
  co_await level.fill_halo(context, image);
  co_return book;
}

/// This rank's rows by `book`. A dense block is sparsified, so that its nodes bound its size.
Task<Graph> gather_blocks(Context& context, const Level& level, const std::vector<Block>& blocks,
                          const std::vector<Node>& image, const RangeBook& by_block,
                          const RangeBook& book, std::uint64_t seed) {
  const Sieve sieve{.degree = 256, .seed = seed};
  const auto is_in = [&](Node row) {
    const auto begin = static_cast<Node>(by_block.begin(blocks[row]));
    const auto size = static_cast<Node>(by_block.size(blocks[row]));
    return [=](Node id) { return Weight{id - begin < size}; };
  };
  std::vector<Sieve::End> ends;
  co_await context.step([&] {
    ends.resize(image.size());
    level.for_all_rows(image, [&](Node row, const Neighbours<Node>& heads) {
      std::int64_t strength = 0;
      heads.each(
          [&, inside = is_in(row)](Node id, Weight weight) { strength += weight * inside(id); });
      ends[level.index_of(row)] = sieve.end(image[level.index_of(row)], strength);
    });
  });
  co_await level.fill_halo(context, ends);

  const auto append = [&](Node row, const Neighbours<Sieve::End>& heads, std::vector<Arc>& arcs) {
    const Sieve::End own = ends[level.index_of(row)];
    append_arcs(heads, arcs, [&, inside = is_in(row)](Sieve::End head, Weight weight) {
      return Arc(own.id, head.id, inside(head.id) != 0 ? sieve(own, head, weight) : 0);
    });
  };
  std::vector<Node> kept;
  co_await context.step([&] {
    std::vector<Arc> arcs;
    level.for_all_rows(ends, [&](Node row, const Neighbours<Sieve::End>& heads) {
      arcs.clear();
      append(row, heads, arcs);
      kept.push_back(static_cast<Node>(arcs.size()));
    });
  });
  const auto own = std::span(image).subspan(level.index_of(0), blocks.size());
  const auto list_arcs = [&](std::span<const Node> rows, Outbox<Arc>& outbox) {
    level.graph.for_rows(rows, ends, [&](Node row, const Neighbours<Sieve::End>& heads) {
      append(row, heads, outbox[book.owner(own[row])]);
    });
  };
  co_return co_await regroup(
      context, level, own, book, [&](Node row) { return kept[row]; }, list_arcs);
}

}  // namespace

Task<> split_blocks(Context& context, const Level& level, const Quota& quota, const Numbers& leeway,
                    std::vector<int>& parts, std::vector<Block>& blocks, std::uint64_t seed) {
  std::vector<Node> image;
  const RangeBook by_block = co_await number_by_block(context, level, parts.size(), blocks, image);
  const RangeBook hosts = RangeBook::even(std::ssize(parts), context.size());
  Numbers bounds;
  for (const std::int64_t end : hosts.bounds())
    bounds.push_back(by_block.end(static_cast<int>(end) - 1));
  const RangeBook book(std::move(bounds));
  const Graph graph = co_await gather_blocks(context, level, blocks, image, by_block, book, seed);

  // Small levels get more tries, and so do the first splits, which matter most.
  const std::int64_t work = co_await context.sum(graph.starts.back()) + 8 * level.nodes();
  const auto tries =
      static_cast<int>(std::clamp<std::int64_t>((1 << 21) / work, parts.size() <= 8 ? 2 : 1, 8));
  const bool on_loop = std::exchange(context.worker.stays_on_loop, false);
  Sides sides;
  for (auto block = static_cast<int>(hosts.begin(context.rank()));
       block < hosts.end(context.rank()); ++block) {
    co_await context.worker.run([&] {
      const auto rows = static_cast<Node>(by_block.size(block));
      const auto first = static_cast<Node>(sides.size());
      sides.resize(first + rows);
      if (parts[block] == 1 || rows < 2) return;
      const Graph own = slice_of(graph, first, rows, static_cast<Node>(by_block.begin(block)));
      const double share = static_cast<double>(halves_of(parts[block])[0]) / parts[block];
      const Caps caps = caps_for(own, parts[block], quota, leeway);
      std::ranges::copy(bisect(own, share, caps, tries, hash(seed, block)), sides.begin() + first);
    });
    context.progress.show(block - hosts.begin(context.rank()), hosts.size(context.rank()));
  }
  context.worker.stays_on_loop = on_loop;
  Sides own_sides;
  co_await context.step([&] { own_sides.resize(blocks.size()); });
  co_await fetch<std::uint8_t>(context, book, sides, level.own(image), own_sides);

  std::vector<Block> first_half;
  for (const int count : std::exchange(parts, {})) {
    first_half.push_back(static_cast<Block>(parts.size()));
    for (const int half : halves_of(count)) {
      if (half > 0) parts.push_back(half);
    }
  }
  for (Node row = 0; row < blocks.size(); ++row)
    blocks[row] = first_half[blocks[row]] + own_sides[row];
}

}  // namespace rondo::graph::detail::mincut
