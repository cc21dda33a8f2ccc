#include <rondo/runtime/transport/fabric/gate.hpp>
#include <rondo/runtime/transport/fabric/shared_file.hpp>
#include <rondo/runtime/transport/handshake.hpp>

#include <fcntl.h>
#include <glob.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <span>

namespace rondo::detail {
namespace {

std::string lock_path_of(const std::string& name) { return "/dev/shm/" + name + ".lock"; }

void remove_with_its_file(const std::string& lock_path) {
  ::unlink(lock_path.substr(0, lock_path.rfind('.')).c_str());
  ::unlink(lock_path.c_str());
}

}  // namespace

FabricFileClaim::FabricFileClaim() {
  // Until it is locked, a new file looks orphaned and may be removed.
  for (struct stat file{}; file.st_nlink == 0;) {
    name_ = "rondo-fabric-" + random_token().substr(0, 16);
    const std::string path = lock_path_of(name_);
    lock_ = Descriptor(::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
                       "make a file in /dev/shm for the provider shm");
    if (::flock(lock_.get(), LOCK_EX) != 0 ||
        ::fallocate(lock_.get(), 0, 0, FabricGate::kBytes) != 0 ||
        ::fstat(lock_.get(), &file) != 0) {
      throw_errno("prepare " + path);
    }
  }
}

FabricFileClaim::~FabricFileClaim() { remove_with_its_file(lock_path_of(name_)); }

std::optional<Descriptor> open_fabric_lock_file(const std::string& name) {
  const int file = ::open(lock_path_of(name).c_str(), O_RDWR | O_NOFOLLOW | O_CLOEXEC);
  if (file < 0 && errno == ENOENT) return std::nullopt;
  return Descriptor(file, "open a peer's file of the provider shm");
}

void remove_orphaned_fabric_files() noexcept {
  glob_t found{};
  ::glob("/dev/shm/rondo-fabric-*.lock", GLOB_NOSORT, nullptr, &found);
  for (const std::string path : std::span(found.gl_pathv, found.gl_pathc)) {
    const int lock = ::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (lock < 0) continue;
    struct stat file{};
    if (::fstat(lock, &file) == 0 && file.st_uid == ::geteuid() &&
        ::flock(lock, LOCK_EX | LOCK_NB) == 0) {
      remove_with_its_file(path);
    }
    ::close(lock);
  }
  ::globfree(&found);
}

}  // namespace rondo::detail
