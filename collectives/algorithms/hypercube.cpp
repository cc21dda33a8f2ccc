#include <rondo/collectives/algorithms/algorithms.hpp>
#include <rondo/collectives/algorithms/segments.hpp>

#include <bit>

// The reductions in which a rank meets the one whose number differs in one bit, for each bit.

namespace rondo::detail {
namespace {

/// The largest power of two of the ranks. The first few places are pairs, of which the second rank
/// stands for both.
struct Cube {
  explicit Cube(Team& team)
      : ranks(team),
        size(static_cast<int>(std::bit_floor(team.members.size()))),
        pairs(team.size() - size),
        corner(is_paired() ? team.place() / 2 : team.place() - pairs) {}

  bool is_paired() const { return ranks.place() < 2 * pairs; }
  bool sits_out() const { return is_paired() && ranks.place() % 2 == 0; }
  int twin() const { return ranks.at(ranks.place() ^ 1); }
  int across(int bit) const {
    const int other = corner ^ bit;
    return ranks.at(other < pairs ? 2 * other + 1 : other + pairs);
  }
  /// Both sides put the lower corner's values first, so that they get the same bits.
  bool is_upper(int bit) const { return (corner & bit) != 0; }

  Team& ranks;
  int size;
  int pairs;
  int corner;
};

using CubeAllreduce = Task<> (*)(const Cube& cube, Buffer values, const Reducer& reducer, int bit);

/// Runs `allreduce` on each segment, which is `chunks` long at the least depth.
Task<> on_cube(Team& ranks, const CheckedCall& work, CubeAllreduce allreduce, int chunks) {
  const Cube cube(ranks);
  // A link runs empty at each step, so on a long one a step is several windows long.
  Segments segments(work, ranks.rank(), chunks * (2 * ranks.lead() - 1) * ranks.chunk_bytes);
  for (std::size_t i = 0; i < segments.count(); ++i) {
    const Buffer segment = segments.load(i);
    if (cube.sits_out()) {
      const std::size_t length = segment.fitting(ranks.chunk_bytes);
      for (std::size_t start = 0; start < segment.count; start += length) {
        co_await ranks.send(cube.twin(), segment.slice(start, length).bytes());
      }
      co_await ranks.transfer(cube.twin(), {}, cube.twin(), segment);
    } else {
      if (cube.is_paired()) co_await ranks.fold_from(cube.twin(), segment, segments.reducer, true);
      co_await allreduce(cube, segment, segments.reducer, 1);
      if (cube.is_paired()) co_await ranks.transfer(cube.twin(), segment, cube.twin(), {});
    }
    segments.store(i, work.divisor);
  }
}

Task<> double_recursively(const Cube& cube, Buffer values, const Reducer& reducer, int bit) {
  for (; bit < cube.size; bit *= 2) {
    const int peer = cube.across(bit);
    co_await cube.ranks.transfer(peer, values, peer, values, {&reducer, cube.is_upper(bit)});
  }
}

Task<> halve_and_double(const Cube& cube, Buffer values, const Reducer& reducer, int bit) {
  if (bit == cube.size || values.count == 0) co_return;
  Buffer kept = values.slice(0, (values.count + 1) / 2);
  Buffer given = values.slice(kept.count, kept.count);
  if (cube.is_upper(bit)) std::swap(kept, given);
  const int peer = cube.across(bit);
  co_await cube.ranks.transfer(peer, given, peer, kept, {&reducer, cube.is_upper(bit)});
  co_await halve_and_double(cube, kept, reducer, 2 * bit);
  co_await cube.ranks.transfer(peer, kept, peer, given);
}

}  // namespace

/// In each of log P steps, two ranks swap all that they have, and both reduce it.
Task<> recursive_doubling(Team& ranks, const CheckedCall& work) {
  return on_cube(ranks, work, double_recursively, 1);
}

/// Rabenseifner's algorithm. In each step, two ranks split what they have left and reduce a half
/// each. On the way back they swap results. The nearest ranks meet first, when the halves are
/// largest.
Task<> halving_doubling(Team& ranks, const CheckedCall& work) {
  return on_cube(ranks, work, halve_and_double, 2);
}

}  // namespace rondo::detail
