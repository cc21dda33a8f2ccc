#pragma once
#include <rondo/runtime/transport/descriptor.hpp>

#include <optional>
#include <string>

// The provider shm keeps each endpoint in a file of /dev/shm. Peers map it when they first link, so
// it must keep its name while its rank lives, and a rank that is killed cannot remove it.

namespace rondo::detail {

/// A name for such a file. A lock file beside it shows that its owner lives, in any container, and
/// holds the endpoint's FabricGate.
class FabricFileClaim {
 public:
  FabricFileClaim();
  FabricFileClaim(const FabricFileClaim&) = delete;
  FabricFileClaim& operator=(const FabricFileClaim&) = delete;
  /// Removes both files.
  ~FabricFileClaim();

  const std::string& name() const noexcept { return name_; }
  const Descriptor& lock_file() const noexcept { return lock_; }

 private:
  std::string name_;
  Descriptor lock_;
};

/// That of another rank's claim, or none if it is gone or in another /dev/shm.
std::optional<Descriptor> open_fabric_lock_file(const std::string& name);

/// Removes this user's files whose owners are dead, of any job.
void remove_orphaned_fabric_files() noexcept;

}  // namespace rondo::detail
