#include <rondo/partition/graph/ids/name_batches.hpp>

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace rondo::graph::detail {
namespace {

constexpr std::size_t kSampleNames = 2048;
constexpr std::size_t kFirstEntries = 1024;
/// What caching a name costs beyond its bytes: its entries in the table and in the sort.
constexpr std::size_t kBytesPerName = 56;
/// Offsets have 32 bits.
constexpr std::size_t kMostCacheBytes = std::size_t{1} << 31;

std::uint64_t hash_of(std::string_view name) { return XXH3_64bits(name.data(), name.size()); }

}  // namespace

void NameSample::offer(std::string_view name, std::uint64_t hash) {
  if (by_hash_.size() == kSampleNames && hash > by_hash_.rbegin()->first) return;
  by_hash_[hash] = name;
  if (by_hash_.size() > kSampleNames) by_hash_.erase(std::prev(by_hash_.end()));
}

void NameSample::offer_all(ByteView packed) {
  while (!packed.empty()) {
    const std::string_view name = take_name(packed);
    offer(name, hash_of(name));
  }
}

ByteVector NameSample::packed() const {
  ByteVector names;
  for (const auto& [hash, name] : by_hash_) pack_name(name, names);
  return names;
}

std::vector<std::string> NameSample::range_starts(int ranges) const {
  std::vector<std::string_view> names;
  for (const auto& [hash, name] : by_hash_) names.emplace_back(name);
  std::sort(names.begin(), names.end());
  std::vector<std::string> starts;
  for (int range = 1; range < ranges && !names.empty(); ++range) {
    starts.emplace_back(names[names.size() * range / ranges]);
  }
  return starts;
}

NameBatches::NameBatches(const std::filesystem::path& scratch, std::size_t cache_bytes)
    : cache_bytes_(std::min(cache_bytes, kMostCacheBytes)),
      spool_(std::make_shared<Spool>(scratch)),
      handles_(spool_),
      table_(kFirstEntries) {}

void NameBatches::add(ByteView packed) {
  // Looking each name up at once would wait for two cache misses in turn.
  constexpr std::size_t kAtATime = 64;
  std::array<std::string_view, kAtATime> names;
  std::array<std::uint64_t, kAtATime> hashes{};
  std::array<std::int64_t, kAtATime> handles{};
  while (!packed.empty()) {
    const std::size_t mask = table_.size() - 1;
    std::size_t count = 0;
    for (; count < kAtATime && !packed.empty(); ++count) {
      names[count] = take_name(packed);
      hashes[count] = hash_of(names[count]);
      __builtin_prefetch(&table_[hashes[count] & mask]);
    }
    for (std::size_t i = 0; i < count; ++i) {
      __builtin_prefetch(cached_.data() + table_[hashes[i] & mask].offset);
    }
    for (std::size_t i = 0; i < count; ++i) handles[i] = handle_of(names[i], hashes[i]);
    handles_.append(std::as_bytes(std::span(handles).first(count)), count);
    if (2 * cached_.size() + cached_names_ * kBytesPerName >= cache_bytes_) close_batch();
  }
}

void NameBatches::add(std::span<const std::int64_t> integers, NameKind kind) {
  ByteVector packed;
  for (const std::int64_t name : integers) {
    const std::uint64_t key = sortable(name, kind);
    pack_name({reinterpret_cast<const char*>(&key), sizeof key}, packed);
  }
  add(packed);
}

std::string_view NameBatches::name_in(const Entry& entry) const {
  return first_name(ByteView(cached_).subspan(entry.offset));
}

std::uint32_t NameBatches::handle_of(std::string_view name, std::uint64_t hash) {
  const auto tag = static_cast<std::uint32_t>(hash);
  const std::size_t mask = table_.size() - 1;
  std::size_t at = tag & mask;
  for (; table_[at].handle != 0; at = (at + 1) & mask) {
    if (table_[at].hash == tag && name_in(table_[at]) == name) return table_[at].handle;
  }
  table_[at] = {tag, ++cached_names_, static_cast<std::uint32_t>(cached_.size())};
  pack_name(name, cached_);
  sample_.offer(name, hash);
  if (std::size_t{cached_names_} * 2 > table_.size()) grow_table();
  return cached_names_;
}

void NameBatches::grow_table() {
  const auto old = std::exchange(table_, std::vector<Entry>(table_.size() * 2));
  const std::size_t mask = table_.size() - 1;
  for (const Entry& entry : old) {
    if (entry.handle == 0) continue;
    std::size_t at = entry.hash & mask;
    while (table_[at].handle != 0) at = (at + 1) & mask;
    table_[at] = entry;
  }
}

void NameBatches::close_batch() {
  if (cached_names_ == 0) return;
  // Most comparisons need only the eight bytes after what all names share, which are kept at hand.
  std::string_view shared = first_name(cached_);
  for (ByteView rest = cached_; !rest.empty() && !shared.empty();) {
    shared = {shared.begin(), std::ranges::mismatch(shared, take_name(rest)).in1};
  }
  struct Sorted {
    std::uint64_t start;
    std::uint32_t handle;
    std::uint32_t offset;
  };
  std::vector<Sorted> order;
  order.reserve(cached_names_);
  for (ByteView rest = cached_; !rest.empty();) {  // They lie in the order of their handles.
    const auto offset = static_cast<std::uint32_t>(rest.data() - cached_.data());
    const std::string_view name = take_name(rest).substr(shared.size());
    std::uint64_t start = 0;
    std::memcpy(&start, name.data(), std::min(name.size(), sizeof start));
    const auto handle = static_cast<std::uint32_t>(order.size() + 1);
    order.push_back({__builtin_bswap64(start), handle, offset});
  }
  std::sort(order.begin(), order.end(), [this](const Sorted& a, const Sorted& b) {
    if (a.start != b.start) return a.start < b.start;
    return name_in({.offset = a.offset}) < name_in({.offset = b.offset});
  });

  constexpr std::size_t kAhead = 16;
  ByteVector names;
  std::vector<std::uint32_t> handles(order.size());
  names.reserve(cached_.size());
  for (std::size_t i = 0; i < order.size(); ++i) {
    __builtin_prefetch(&cached_[order[std::min(i + kAhead, order.size() - 1)].offset]);
    pack_name(name_in({.offset = order[i].offset}), names);
    handles[i] = order[i].handle;
  }
  batches_.push_back({rows(), spool_->put(names), spool_->put(std::as_bytes(std::span(handles)))});

  cached_.clear();
  cached_names_ = 0;
  std::fill(table_.begin(), table_.end(), Entry{});
}

void NameBatches::close() {
  close_batch();
  handles_.close();
  cached_ = ByteVector();
  table_ = std::vector<Entry>();
}

void NameBatches::write_ids(std::size_t batch, std::span<const NodeId> ids, GrowingColumn& out) {
  ByteVector buffer = spool_->get(batches_[batch].handles);
  Numbers by_handle(ids.size() + 1);
  for (std::size_t i = 0; i < ids.size(); ++i)
    by_handle[elements<std::uint32_t>(buffer)[i]] = ids[i];

  Numbers block;
  const std::int64_t end = batches_[batch].end_row;
  for (std::int64_t row = batch > 0 ? batches_[batch - 1].end_row : 0; row < end;
       row += kBlockRows) {
    const auto handles = handles_.ids(row, std::min(kBlockRows, end - row), buffer);
    block.resize(handles.size());
    for (std::size_t i = 0; i < handles.size(); ++i) block[i] = by_handle[handles[i]];
    out.append(std::as_bytes(std::span(block)), std::ssize(block));
  }
}

}  // namespace rondo::graph::detail
