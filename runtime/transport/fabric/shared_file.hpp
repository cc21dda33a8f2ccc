#pragma once
#include <rondo/runtime/transport/descriptor.hpp>

#include <string>

// The provider shm keeps each endpoint in a file of /dev/shm. Peers map it when they first link, so
// it must keep its name while its rank lives, and a rank that is killed cannot remove it.

namespace rondo::detail {

/// A name for such a file. A lock beside it shows that its owner lives, in any container.
class FabricFileClaim {
 public:
  FabricFileClaim();
  FabricFileClaim(const FabricFileClaim&) = delete;
  FabricFileClaim& operator=(const FabricFileClaim&) = delete;
  /// Removes this file, and those of dead ranks.
  ~FabricFileClaim();

  const std::string& name() const noexcept { return name_; }

 private:
  std::string name_;
  Descriptor lock_;
};

/// Removes this user's files whose owners are dead, of any job.
void remove_orphaned_fabric_files() noexcept;

}  // namespace rondo::detail
