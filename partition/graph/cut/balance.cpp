// No rank holds every node's degree. Each cut is known to lie in a window of ids, at first all of
// them. The ranks count their rows in equal buckets of each window, and the bucket in which the
// cut falls is its next window. Two passes do for most graphs.
#include <rondo/partition/graph/cut/balance.hpp>

#include <algorithm>
#include <bit>

namespace rondo::graph::detail {
namespace {

/// 2^18 counts stay in the cache.
constexpr int kBucketBits = 18;

struct Cut {
  std::int64_t window = 0;
  /// How many of the window's rows belong before the cut, and how many it has.
  std::int64_t wanted = 0;
  std::int64_t rows = 0;
};

int bits_for(std::int64_t count) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count - 1)));
}

}  // namespace

Task<RangeBook> balance_rows(Context& context, std::vector<Table> tables, std::int64_t nodes,
                             int parts) {
  if (nodes == 0 || parts < 2) co_return RangeBook::even(nodes, parts);
  std::vector<Cut> cuts(parts - 1);
  const int id_bits = std::max(bits_for(nodes), 1);
  for (int bits = id_bits; bits > 0;) {
    Numbers windows;
    for (const Cut& cut : cuts) {
      if (windows.empty() || windows.back() != cut.window) windows.push_back(cut.window);
    }
    const int split = std::clamp(kBucketBits - bits_for(std::ssize(windows)), 1, bits);
    Numbers counts(windows.size() << split);
    for (Table& table : tables) {
      co_await context.worker.sweep(table.rows(), [&](std::int64_t first, std::int64_t count) {
        count_in_windows(table.keys(first, count), windows, bits, split, counts);
      });
    }
    co_await context.agree();
    co_await context.world().allreduce(counts);
    const RangeBook buckets = RangeBook::of_sizes(std::move(counts));

    if (bits == id_bits) {
      if (buckets.total() == 0) co_return RangeBook::even(nodes, parts);
      const RangeBook shares = RangeBook::even(buckets.total(), parts);
      for (int part = 0; part + 1 < parts; ++part) {
        cuts[part].wanted = std::min(shares.end(part), shares.total() - 1);
      }
    }
    for (Cut& cut : cuts) {
      const auto window = std::lower_bound(windows.begin(), windows.end(), cut.window);
      const int first_bucket = static_cast<int>(window - windows.begin()) << split;
      const std::int64_t row = buckets.begin(first_bucket) + cut.wanted;
      const int bucket = buckets.owner(row);
      cut = {(cut.window << split) + bucket - first_bucket, row - buckets.begin(bucket),
             buckets.size(bucket)};
    }
    bits -= split;
  }

  // Each window is now one node, which goes to the side that wants most of its rows.
  Numbers bounds;
  for (const Cut& cut : cuts) bounds.push_back(cut.window + (2 * cut.wanted > cut.rows ? 1 : 0));
  bounds.push_back(nodes);
  co_return RangeBook(std::move(bounds));
}

}  // namespace rondo::graph::detail
