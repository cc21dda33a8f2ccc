#include <rondo/partition/graph/sample/id_index.hpp>
#include <rondo/partition/graph/sample/routing.hpp>

namespace rondo::graph::detail {

Routing::Routing(const RangeBook& book, std::span<const std::int64_t> ids, bool may_repeat) {
  constexpr int kRepeat = -1;
  std::vector<int> owners(ids.size());
  for (std::size_t row = 0; row < ids.size(); ++row) owners[row] = book.owner(ids[row]);
  if (may_repeat) {
    IdIndex seen(book.total());
    seen.reserve(ids.size());
    for (std::size_t row = 0; row < ids.size(); ++row) {
      if (const std::int64_t first = seen.find(ids[row]); first >= 0) {
        repeats.emplace_back(row, first);
        owners[row] = kRepeat;
      }
      seen.append(ids[row]);
    }
  }

  std::vector<std::size_t> counts(book.parts());
  for (const int owner : owners) {
    if (owner != kRepeat) ++counts[owner];
  }
  std::vector<std::pair<std::int64_t*, std::int64_t*>> next(book.parts());
  for (int part = 0; part < book.parts(); ++part) {
    if (counts[part] == 0) continue;
    by_owner.push_back({part, Numbers(counts[part]), Numbers(counts[part])});
    next[part] = {by_owner.back().ids.data(), by_owner.back().rows.data()};
  }
  for (std::int64_t row = 0; row < std::ssize(ids); ++row) {
    if (owners[row] == kRepeat) continue;
    *next[owners[row]].first++ = ids[row];
    *next[owners[row]].second++ = row;
  }
}

}  // namespace rondo::graph::detail
