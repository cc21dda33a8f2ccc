#include <rondo/partition/graph/sample/id_index.hpp>
#include <rondo/partition/graph/sample/routing.hpp>

#include <numeric>

namespace rondo::graph::detail {
namespace {

/// A stable counting sort of `rows` by the leading bits of their ids.
Numbers roughly_sorted(const Numbers& rows, std::span<const std::int64_t> ids,
                       std::uint64_t total) {
  const int bits = std::min<int>(std::bit_width(rows.size()), 11);
  const int shift = std::max<int>(static_cast<int>(std::bit_width(total)) - bits, 0);
  Numbers next((total >> shift) + 2);
  for (const std::int64_t row : rows) ++next[(ids[row] >> shift) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  Numbers sorted(rows.size());
  for (const std::int64_t row : rows) sorted[next[ids[row] >> shift]++] = row;
  return sorted;
}

}  // namespace

Routing::Routing(const RangeBook& book, std::span<const std::int64_t> ids, bool may_repeat) {
  Numbers rows(ids.size());
  std::iota(rows.begin(), rows.end(), 0);
  if (may_repeat) {
    IdIndex seen(book.total());
    seen.reserve(ids.size());
    for (std::int64_t& row : rows) {
      const std::int64_t first = seen.find(ids[row]);
      seen.append(ids[row]);
      if (first >= 0) repeats.emplace_back(std::exchange(row, -1), first);
    }
    std::erase(rows, -1);
  }
  rows = roughly_sorted(rows, ids, book.total());

  // Runs of one owner are long, but for where a bound falls among ids that were sorted as one.
  std::vector<int> places(book.parts(), -1);
  for (auto next = rows.begin(); next != rows.end();) {
    const int part = book.owner(ids[*next]);
    const auto is_its = [ids, begin = book.begin(part), end = book.end(part)](std::int64_t row) {
      return ids[row] >= begin && ids[row] < end;
    };
    if (places[part] < 0) {
      places[part] = static_cast<int>(by_owner.size());
      by_owner.push_back({part});
    }
    const auto first = std::exchange(next, std::find_if_not(next, rows.end(), is_its));
    Numbers& own = by_owner[places[part]].rows;
    own.insert(own.end(), first, next);
  }
  for (Wanted& wanted : by_owner) {
    wanted.ids.resize(wanted.rows.size());
    std::ranges::transform(wanted.rows, wanted.ids.begin(), [ids](auto row) { return ids[row]; });
  }
}

}  // namespace rondo::graph::detail
