// No rank sees another's moves. Histograms of the costs narrow down each block's threshold a few
// bits at a time, and a prefix sum over the ranks shares out what is left among the moves at it.
#include <rondo/partition/graph/cut/mincut/refinement/selection.hpp>

#include <bit>

namespace rondo::graph::detail::mincut {
namespace {

constexpr int kDigitBits = 4;
constexpr int kGradeBits = 12;

/// The sign, the exponent and three more bits of a cost, which rise with it.
unsigned grade_of(const Move& move) {
  const auto bits = std::bit_cast<std::uint32_t>(move.cost);
  return (bits >> 31 != 0 ? ~bits : bits | 1U << 31) >> (32 - kGradeBits);
}

}  // namespace

Task<> select_moves(Context& context, std::vector<Move>& moves, Budget budget,
                    std::function<std::int64_t(const Move&)> spends) {
  Numbers& left = budget.amounts;
  std::vector<unsigned> thresholds(left.size());
  for (int shift = kGradeBits - kDigitBits; shift >= 0; shift -= kDigitBits) {
    Numbers spent(left.size() << kDigitBits);
    co_await context.step([&] {
      std::erase_if(moves, [&](const Move& move) {
        const std::size_t block = move.*budget.block;
        const unsigned grade = grade_of(move) >> shift;
        if (grade >> kDigitBits == thresholds[block]) {
          spent[block << kDigitBits | grade % (1 << kDigitBits)] += spends(move);
        }
        return grade >> kDigitBits > thresholds[block];
      });
    });
    co_await context.world().allreduce(spent);
    for (std::size_t block = 0; block < left.size(); ++block) {
      const std::int64_t* const by_digit = &spent[block << kDigitBits];
      unsigned digit = 0;
      while (digit + 1 < 1 << kDigitBits && by_digit[digit] < left[block]) {
        left[block] -= by_digit[digit++];
      }
      thresholds[block] = thresholds[block] << kDigitBits | digit;
    }
  }

  Numbers tied(left.size());
  Numbers before(left.size());
  for (const Move& move : moves) {
    if (grade_of(move) == thresholds[move.*budget.block]) tied[move.*budget.block] += spends(move);
  }
  co_await context.world().exclusive_scan(tied, before);
  std::erase_if(moves, [&](const Move& move) {
    const std::size_t block = move.*budget.block;
    if (grade_of(move) != thresholds[block]) return grade_of(move) > thresholds[block];
    const std::int64_t earlier = std::exchange(before[block], before[block] + spends(move));
    return budget.covered ? earlier >= left[block] : before[block] > left[block];
  });
}

}  // namespace rondo::graph::detail::mincut
