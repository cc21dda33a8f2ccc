#include <rondo/partition/graph/names/batches.hpp>

#include <algorithm>
#include <cstring>
#include <functional>

namespace rondo::graph::detail {
namespace {

constexpr std::size_t kSampleNames = 2048;
constexpr std::size_t kFirstSlots = 1024;
/// Handles have 32 bits, and the table has twice as many slots as names.
constexpr std::size_t kMostCachedNames = std::size_t{1} << 30;

std::uint64_t hash_of(std::string_view name) { return std::hash<std::string_view>{}(name); }
std::uint64_t hash_of(std::uint64_t name) {
  return hash_of({reinterpret_cast<const char*>(&name), sizeof name});
}

/// What caching a name costs, with its slots and its entry in the sort.
std::size_t cost_of(std::string_view name) { return 80 + name.size(); }
std::size_t cost_of(std::uint64_t /*name*/) { return 48; }

/// Names as bytes, and back. No text name holds a NUL, so that ends each.
void pack(std::string_view name, std::string& bytes) { bytes.append(name).push_back('\0'); }
void pack(std::uint64_t name, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&name), sizeof name);
}
void unpack(std::string_view& bytes, std::string& name) {
  name = bytes.substr(0, bytes.find('\0'));
  bytes.remove_prefix(name.size() + 1);
}
void unpack(std::string_view& bytes, std::uint64_t& name) {
  std::memcpy(&name, bytes.data(), sizeof name);
  bytes.remove_prefix(sizeof name);
}

template <class Name>
void offer(std::map<std::uint64_t, Name>& sample, std::uint64_t hash, const Name& name) {
  if (sample.size() == kSampleNames && hash > sample.rbegin()->first) return;
  sample.try_emplace(hash, name);
  if (sample.size() > kSampleNames) sample.erase(std::prev(sample.end()));
}

template <class Name>
std::vector<Name> names_in(const std::map<std::uint64_t, Name>& sample) {
  std::vector<Name> names;
  names.reserve(sample.size());
  for (const auto& [hash, name] : sample) names.push_back(name);
  return names;
}

}  // namespace

template <class Name>
NameBatches<Name>::NameBatches(const std::filesystem::path& scratch, std::size_t cache_bytes)
    : cache_bytes_(cache_bytes), handles_(scratch), spool_(scratch), table_(kFirstSlots) {}

template <class Name>
void NameBatches<Name>::add(View source, View destination) {
  for (const View name : {source, destination}) {
    Hashed& node = waiting_[waiting_ends_++];
    node.name = name;
    node.hash = hash_of(name);
    __builtin_prefetch(&table_[node.hash & (table_.size() - 1)]);
  }
  if (waiting_ends_ == waiting_.size()) take_waiting();
}

template <class Name>
void NameBatches<Name>::take_waiting() {
  const auto ends = std::span(waiting_).first(std::exchange(waiting_ends_, 0));
  for (const Hashed& node : ends) {
    const Slot slot = table_[node.hash & (table_.size() - 1)];
    if (slot.handle != 0) __builtin_prefetch(&cached_[slot.handle - 1]);
  }
  for (std::size_t i = 0; i < ends.size(); i += 2) {
    const std::uint32_t source = handle_of(ends[i]);
    handles_.add(source, handle_of(ends[i + 1]));
    if (cached_bytes_ >= cache_bytes_ || cached_.size() >= kMostCachedNames) close_batch();
  }
}

template <class Name>
std::uint32_t NameBatches<Name>::handle_of(const Hashed& node) {
  const auto& [name, hash] = node;
  const auto tag = static_cast<std::uint32_t>(hash);
  const std::size_t mask = table_.size() - 1;
  std::size_t at = tag & mask;
  for (; table_[at].handle != 0; at = (at + 1) & mask) {
    const Slot slot = table_[at];
    if (slot.hash == tag && cached_[slot.handle - 1] == name) return slot.handle;
  }
  cached_.emplace_back(name);
  cached_bytes_ += cost_of(name);
  offer(sample_, hash, name);
  const auto handle = static_cast<std::uint32_t>(cached_.size());
  table_[at] = {tag, handle};
  if (cached_.size() * 2 > table_.size()) grow_table();
  return handle;
}

template <class Name>
void NameBatches<Name>::grow_table() {
  const auto old = std::exchange(table_, std::vector<Slot>(table_.size() * 2));
  const std::size_t mask = table_.size() - 1;
  for (const Slot slot : old) {
    if (slot.handle == 0) continue;
    std::size_t at = slot.hash & mask;
    while (table_[at].handle != 0) at = (at + 1) & mask;
    table_[at] = slot;
  }
}

template <class Name>
void NameBatches<Name>::close_batch() {
  if (cached_.empty()) return;
  std::vector<std::pair<View, std::uint32_t>> order;
  order.reserve(cached_.size());
  for (const Name& name : cached_) order.emplace_back(name, order.size() + 1);
  std::sort(order.begin(), order.end(),
            [](const auto& a, const auto& b) { return a.first < b.first; });

  std::string names;
  std::vector<std::uint32_t> handles;
  handles.reserve(order.size());
  for (const auto& [name, handle] : order) {
    pack(name, names);
    handles.push_back(handle);
  }
  handles_.close_block();
  batches_.push_back(
      {.end_block = handles_.blocks(), .names = spool_.put(names), .handles = spool_.put(handles)});

  cached_.clear();
  cached_bytes_ = 0;
  std::fill(table_.begin(), table_.end(), Slot{});
}

template <class Name>
void NameBatches<Name>::close() {
  take_waiting();
  close_batch();
  cached_.shrink_to_fit();
  table_ = std::vector<Slot>(kFirstSlots);
}

template <class Name>
std::vector<Name> NameBatches<Name>::names(std::size_t batch) const {
  std::string bytes;
  spool_.get(batches_[batch].names, bytes);
  std::vector<Name> names(batches_[batch].handles.bytes / sizeof(std::uint32_t));
  std::string_view rest = bytes;
  for (Name& name : names) unpack(rest, name);
  return names;
}

template <class Name>
void NameBatches<Name>::set_ids(std::size_t batch, std::span<const NodeId> ids) {
  std::vector<std::uint32_t> handles;
  spool_.get(batches_[batch].handles, handles);
  std::vector<NodeId> by_handle(ids.size() + 1);
  for (std::size_t i = 0; i < ids.size(); ++i) by_handle[handles[i]] = ids[i];
  batches_[batch].ids = spool_.put(by_handle);
}

template <class Name>
std::vector<Name> NameBatches<Name>::sample() const {
  return names_in(sample_);
}

template <class Name>
std::span<const NodeId> NameBatches<Name>::read(std::size_t block, End end,
                                                std::vector<NodeId>& buffer) {
  const Batch& batch = *std::partition_point(batches_.begin(), batches_.end(),
                                             [&](const Batch& b) { return b.end_block <= block; });
  if (loaded_ != &batch) {
    spool_.get(batch.ids, loaded_ids_);
    loaded_ = &batch;
  }
  handles_.read(block, end, buffer);
  for (NodeId& node : buffer) node = loaded_ids_[node];
  return buffer;
}

template <class Name>
void thin_sample(std::vector<Name>& names) {
  std::map<std::uint64_t, Name> sample;
  for (const Name& name : names) offer(sample, hash_of(name), name);
  names = names_in(sample);
  std::sort(names.begin(), names.end());
}

template class NameBatches<std::string>;
template class NameBatches<std::uint64_t>;
template void thin_sample(std::vector<std::string>&);
template void thin_sample(std::vector<std::uint64_t>&);

}  // namespace rondo::graph::detail
