#include <rondo/runtime/net/fabric/registration_cache.hpp>

#include <sys/resource.h>

#include <algorithm>

namespace rondo::detail {
namespace {

constexpr std::size_t kMostRegistrations = 16'384;

/// The rest of what may be locked is for the provider's queues, and the inboxes.
std::size_t most_pinned_bytes() {
  rlimit lockable{};
  ::getrlimit(RLIMIT_MEMLOCK, &lockable);
  return std::min(rlim_t{4} << 30U, lockable.rlim_cur / 2);
}

}  // namespace

RegistrationCache::RegistrationCache(const FabricDomain& domain)
    : pins_(domain.demands(FI_MR_LOCAL | FI_MR_ALLOCATED)), most_bytes_(most_pinned_bytes()) {}

std::shared_ptr<Registration> RegistrationCache::find(FabricEndpoint& endpoint, Bytes buffer,
                                                      std::uint64_t access) {
  if (!pins_) return endpoint.register_memory(buffer, access);
  if (!pinning_survives_fork()) throw Error(Code::system, "this kernel cannot pin and fork");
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
  std::shared_ptr<Registration> made = endpoint.register_memory(pages, access);
  if (!is_watched) return made;
  index_.emplace(key, entries_.insert(entries_.end(), {key, made}));
  bytes_ += pages.size();
  while (entries_.size() > kMostRegistrations || bytes_ > most_bytes_) drop(entries_.begin());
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
