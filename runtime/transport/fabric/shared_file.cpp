#include <rondo/runtime/transport/fabric/shared_file.hpp>
#include <rondo/runtime/transport/handshake.hpp>

#include <fcntl.h>
#include <glob.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <span>

namespace rondo::detail {

FabricFileClaim::FabricFileClaim() {
  remove_orphaned_fabric_files();
  // Until it is locked, a new file looks orphaned and may be removed.
  for (struct stat file{}; file.st_nlink == 0;) {
    name_ = "rondo-fabric-" + random_token().substr(0, 16);
    const std::string path = "/dev/shm/" + name_ + ".lock";
    lock_ = Descriptor(::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
                       "make a file in /dev/shm for the provider shm");
    if (::flock(lock_.get(), LOCK_EX) != 0 || ::fstat(lock_.get(), &file) != 0) {
      throw_errno("lock " + path);
    }
  }
}

FabricFileClaim::~FabricFileClaim() {
  lock_ = Descriptor();
  remove_orphaned_fabric_files();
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
      ::unlink(path.substr(0, path.rfind('.')).c_str());
      ::unlink(path.c_str());
    }
    ::close(lock);
  }
  ::globfree(&found);
}

}  // namespace rondo::detail
