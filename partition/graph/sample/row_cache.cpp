#include <rondo/partition/graph/columns/rows.hpp>
#include <rondo/partition/graph/sample/recycler.hpp>
#include <rondo/partition/graph/sample/row_cache.hpp>

#include <algorithm>

namespace rondo::graph::detail {
namespace {

constexpr std::size_t kWays = 16;
constexpr std::size_t kCountersOfPlace = 16;
/// Counts are halved whenever their mean has grown by about twice this.
constexpr std::size_t kFadeAfter = 4;

/// A hash below `count`.
std::size_t spread(std::int64_t id, std::uint64_t odd, std::size_t count) {
  return static_cast<__uint128_t>(static_cast<std::uint64_t>(id) * odd) * count >> 64U;
}

void copy_rows(std::span<const Array> from, std::size_t from_row, std::span<const Array> to,
               std::size_t to_row) {
  for (std::size_t i = 0; i < from.size(); ++i) {
    const std::size_t width = from[i].row_bytes();
    copy_row(writable(to[i]).data() + to_row * width, from[i].bytes().data() + from_row * width,
             width);
  }
}

}  // namespace

std::vector<std::unique_ptr<RowCache>> RowCache::for_types(const Catalog& catalog,
                                                           std::size_t bytes) {
  const auto place_bytes = [&](std::size_t type) {
    return catalog.sets()[type].row_bytes + sizeof(std::int64_t) + kCountersOfPlace;
  };
  // Twice the places that a type has remote nodes, as they do not spread quite evenly.
  std::vector<std::pair<std::size_t, std::size_t>> needs;
  for (std::size_t type = 0; type < catalog.node_types(); ++type) {
    const RowSet& set = catalog.sets()[type];
    std::int64_t remote = set.book.total();
    for (const Part& part : catalog.parts()) remote -= set.book.size(part.index);
    if (remote == 0 || set.row_bytes == 0) continue;
    needs.emplace_back((2 * remote + kWays) * place_bytes(type), type);
  }
  std::ranges::sort(needs);
  std::vector<std::unique_ptr<RowCache>> caches(catalog.sets().size());
  for (std::size_t i = 0; i < needs.size(); ++i) {
    const auto [need, type] = needs[i];
    const std::size_t share = std::min(need, bytes / (needs.size() - i));
    bytes -= share;
    const std::size_t places = share / place_bytes(type) / kWays * kWays;
    if (places > 0) caches[type] = std::make_unique<RowCache>(catalog.sets()[type], places);
  }
  return caches;
}

RowCache::RowCache(const RowSet& set, std::size_t places)
    : ids_(places, -1), counters_(places * kCountersOfPlace) {
  for (const RowFormat& format : set.formats)
    arrays_.push_back(allocate_huge(format, std::ssize(ids_)));
}

std::span<std::int64_t> RowCache::places_for(std::int64_t id) {
  return std::span(ids_).subspan(spread(id, 0x9E3779B97F4A7C15, ids_.size() / kWays) * kWays,
                                 kWays);
}

std::array<std::uint8_t*, 2> RowCache::counters_of(std::int64_t id) {
  // The ids of one set share its counters, so that comparing them touches little memory.
  constexpr std::size_t kOfSet = kWays * kCountersOfPlace;
  std::uint8_t* const own = &counters_[(places_for(id).data() - ids_.data()) * kCountersOfPlace];
  return {own + spread(id, 0xBF58476D1CE4E5B9, kOfSet),
          own + spread(id, 0x94D049BB133111EB, kOfSet)};
}

int RowCache::count_of(std::int64_t id) {
  if (id < 0) return -1;
  const auto [one, other] = counters_of(id);
  return std::min(*one, *other);
}

void RowCache::count(std::int64_t id) {
  const int least = count_of(id);
  for (std::uint8_t* counter : counters_of(id)) {
    if (*counter == least && least < UINT8_MAX) ++*counter;
  }
  if (++counted_ < kFadeAfter * counters_.size()) return;
  counted_ = 0;
  for (std::uint8_t& counter : counters_) counter /= 2;
}

void RowCache::fetch_ahead(const Numbers& ids, std::size_t now) {
  constexpr std::size_t kAhead = 8;
  if (now + kAhead >= ids.size()) return;
  const auto places = places_for(ids[now + kAhead]);
  __builtin_prefetch(&places.front());
  __builtin_prefetch(&places[kWays / 2]);
  __builtin_prefetch(&places.back());
  for (const std::uint8_t* counter : counters_of(ids[now + kAhead])) __builtin_prefetch(counter);
}

void RowCache::take(Wanted& wanted, std::span<const Array> outputs) {
  const std::scoped_lock lock(mutex_);
  std::size_t missing = 0;
  for (std::size_t i = 0; i < wanted.ids.size(); ++i) {
    fetch_ahead(wanted.ids, i);
    count(wanted.ids[i]);
    const auto places = places_for(wanted.ids[i]);
    if (const auto found = std::ranges::find(places, wanted.ids[i]); found != places.end()) {
      copy_rows(arrays_, &*found - ids_.data(), outputs, wanted.rows[i]);
    } else {
      wanted.ids[missing] = wanted.ids[i];
      wanted.rows[missing++] = wanted.rows[i];
    }
  }
  wanted.ids.resize(missing);
  wanted.rows.resize(missing);
}

void RowCache::offer(const Wanted& wanted, std::span<const Array> outputs) {
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = 0; i < wanted.ids.size(); ++i) {
    fetch_ahead(wanted.ids, i);
    const std::int64_t id = wanted.ids[i];
    const auto places = places_for(id);
    // An id that has been wanted only once takes only a free place. Those are at the end.
    const int own = count_of(id);
    if (own <= 1 && places.back() >= 0) continue;
    if (std::ranges::find(places, id) != places.end()) continue;
    const auto least = std::ranges::min_element(
        places, {}, [this](std::int64_t other) { return count_of(other); });
    if (count_of(*least) >= own) continue;
    *least = id;
    copy_rows(outputs, wanted.rows[i], arrays_, &*least - ids_.data());
  }
}

}  // namespace rondo::graph::detail
