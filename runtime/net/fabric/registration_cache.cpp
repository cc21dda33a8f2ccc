#include <rondo/runtime/net/fabric/registration_cache.hpp>
#include <rondo/runtime/task/log.hpp>

#include <algorithm>

namespace rondo::detail {
namespace {

constexpr std::size_t kMostRegistrations = 16'384;
constexpr std::size_t kMostPinnedBytes = std::size_t{4} << 30U;

std::shared_ptr<Registration> try_to_register(FabricEndpoint& endpoint, Bytes buffer,
                                              std::uint64_t access) {
  try {
    return endpoint.register_memory(buffer, access);
  } catch (const Error& error) {
    log(Level::debug, [&] { return std::string(error.what()); });
    return nullptr;
  }
}

}  // namespace

std::shared_ptr<Registration> RegistrationCache::find(FabricEndpoint& endpoint, Bytes buffer,
                                                      std::uint64_t access) {
  if (!pins_) return try_to_register(endpoint, buffer, access);
  if (!pinning_survives_fork()) return nullptr;
  if (!monitor_) monitor_.emplace();
  const auto start = reinterpret_cast<std::uintptr_t>(buffer.data());
  const std::size_t offset = start % Pages::size();
  const Bytes pages(buffer.data() - offset, round_up(offset + buffer.size(), Pages::size()));
  const UnmapMonitor::Range range{start - offset, start - offset + pages.size()};
  const Key key{range.begin, range.end, access};

  // In this order, a loss is either still unsettled or already noted.
  const bool is_settled = index_.contains(key) && monitor_->is_settled(range);
  drop_stale();
  if (const auto known = index_.find(key); known != index_.end()) {
    if (is_settled && known->second->registration->is_open()) {
      entries_.splice(entries_.end(), entries_, known->second);
      return entries_.back().registration;
    }
    drop(known->second);
  }

  const bool is_watched = monitor_->watch(range);
  std::shared_ptr<Registration> made = try_to_register(endpoint, pages, access);
  if (!made && !entries_.empty()) {
    while (!entries_.empty()) drop(entries_.begin());
    made = try_to_register(endpoint, pages, access);
  }
  if (!made || !is_watched) return made;
  index_.emplace(key, entries_.insert(entries_.end(), {key, made}));
  bytes_ += pages.size();
  while (entries_.size() > kMostRegistrations || bytes_ > kMostPinnedBytes) drop(entries_.begin());
  return made;
}

void RegistrationCache::drop_stale() {
  if (!monitor_) return;
  for (const UnmapMonitor::Range lost : monitor_->take_losses()) {
    for (auto next = index_.begin(); next != index_.end();) {
      const auto& [key, entry] = *next++;
      if (std::get<0>(key) >= lost.end) break;
      if (std::get<1>(key) > lost.begin) drop(entry);
    }
  }
}

void RegistrationCache::drop(std::list<Entry>::iterator entry) {
  bytes_ -= std::get<1>(entry->key) - std::get<0>(entry->key);
  index_.erase(entry->key);
  entries_.erase(entry);
}

}  // namespace rondo::detail
