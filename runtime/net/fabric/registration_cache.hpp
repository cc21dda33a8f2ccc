#pragma once
#include <rondo/runtime/net/fabric/endpoint.hpp>
#include <rondo/runtime/net/fabric/unmap_monitor.hpp>

#include <list>
#include <map>

namespace rondo::detail {

/// Registers buffers that are not rondo's own. To pin pages for a card costs more than to send
/// them, so those registrations are kept for as long as the addresses keep their pages.
class RegistrationCache {
 public:
  explicit RegistrationCache(const FabricDomain& domain);

  /// Throws `Code::system` if it cannot be registered. Each kind of access belongs to one endpoint
  /// at a time.
  std::shared_ptr<Registration> find(FabricEndpoint& endpoint, Bytes buffer, std::uint64_t access);
  /// Unpins the pages that the process has given up.
  void drop_stale();

 private:
  using Key = std::tuple<std::uintptr_t, std::uintptr_t, std::uint64_t>;  // Pages, and the access.
  struct Entry {
    Key key;
    std::shared_ptr<Registration> registration;
  };

  void drop(std::list<Entry>::iterator entry);

  bool pins_;
  std::size_t most_bytes_;
  std::optional<UnmapMonitor> monitor_;
  std::list<Entry> entries_;  // The last used is last.
  std::map<Key, std::list<Entry>::iterator> index_;
  std::size_t bytes_ = 0;
};

}  // namespace rondo::detail
