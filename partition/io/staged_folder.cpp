#include <rondo/partition/io/staged_folder.hpp>

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <utility>

namespace rondo::io {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLockFile = "lock";
/// A draft that no lock speaks for is abandoned once nothing in it has changed for this long.
constexpr std::chrono::hours kAbandonedAfter(24);

void check(bool done, const std::string& what) {
  if (!done) throw std::system_error(errno, std::generic_category(), "cannot " + what);
}

std::string host_name() {
  utsname system{};
  ::uname(&system);
  return system.nodename;
}

bool is_mount_point(const fs::path& folder) {
  struct stat inner{};
  struct stat outer{};
  return ::stat(folder.c_str(), &inner) == 0 && ::stat(folder.parent_path().c_str(), &outer) == 0 &&
         inner.st_dev != outer.st_dev;
}

bool is_abandoned(const fs::path& draft) try {
  fs::file_time_type newest = last_write_time(draft);
  for (const auto& entry : fs::recursive_directory_iterator(draft)) {
    newest = std::max(newest, entry.last_write_time());
  }
  return fs::file_time_type::clock::now() - newest > kAbandonedAfter;
} catch (const fs::filesystem_error&) {
  return false;
}

/// Whether `path`, or a link on the way to it, lies in `folder`.
bool holds(const fs::path& folder, const fs::path& path) {
  for (const fs::path& spelling : {fs::absolute(path).lexically_normal(), weakly_canonical(path)}) {
    for (fs::path above = spelling; above.has_relative_path(); above = above.parent_path()) {
      if (std::error_code absent; fs::equivalent(above, folder, absent)) return true;
    }
  }
  return false;
}

/// Lets the same people into `to` as into `from`, if that exists.
void copy_access(const fs::path& from, const fs::path& to) {
  struct stat status{};
  if (::stat(from.c_str(), &status) != 0) return;
  const std::string what = "keep the group and the mode of " + from.string();
  struct stat own{};
  check(::stat(to.c_str(), &own) == 0, what);
  const uid_t owner = ::geteuid() == 0 ? status.st_uid : own.st_uid;
  if (owner != own.st_uid || status.st_gid != own.st_gid) {
    check(::chown(to.c_str(), owner, status.st_gid) == 0, what);
  }
  std::vector<char> list(XATTR_SIZE_MAX);
  for (const char* name : {"system.posix_acl_access", "system.posix_acl_default"}) {
    const ssize_t size = ::getxattr(from.c_str(), name, list.data(), list.size());
    if (size < 0) ::removexattr(to.c_str(), name);
    if (size >= 0) check(::setxattr(to.c_str(), name, list.data(), size, 0) == 0, what);
  }
  if (status.st_mode != own.st_mode) {
    check(::chmod(to.c_str(), (status.st_mode & ALLPERMS) | S_IRWXU) == 0, what);
  }
}

}  // namespace

void sync_folder(const fs::path& folder) {
  const detail::Descriptor opened(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  check(opened.get() >= 0, "open " + folder.string());
  const bool synced = ::fsync(opened.get()) == 0 || errno == EINVAL || errno == ENOTSUP;
  check(synced, "sync " + folder.string());
}

std::string objection_to_replacing(const fs::path& target, bool force,
                                   const std::vector<fs::path>& inputs) {
  if (!force) return "it already exists; --force replaces it";
  for (const fs::path& input : inputs) {
    if (holds(target, input)) return "it holds the input " + input.string();
  }
  return {};
}

StagedFolder::StagedFolder(const fs::path& target, Objection objection)
    : objection_(std::move(objection)), given_(target) {
  if (target.empty()) throw std::invalid_argument("the output folder's name is empty");
  std::random_device random;
  job_ = host_name() + '.' + std::to_string(std::uint64_t{random()} << 32 | random());
  try {
    target_ = fs::weakly_canonical(fs::absolute(target));
    if (!target_.has_filename()) target_ = target_.parent_path();
    check_target();
    hidden_ = target_.parent_path() / ("." + target_.filename().string() + ".rondo-partial");
    fs::create_directories(hidden_);
    clear_leftovers(lock());
    fs::create_directory(path());
    copy_access(target_, path());
  } catch (const fs::filesystem_error& failure) {
    clean_up();
    refuse(failure.code().message());
  } catch (...) {
    clean_up();
    throw;
  }
}

StagedFolder::~StagedFolder() { clean_up(); }

void StagedFolder::refuse(const std::string& why) const {
  throw std::invalid_argument("cannot write " + given_.string() + ": " + why);
}

void StagedFolder::check_target() const {
  const auto status = fs::symlink_status(target_);
  if (!exists(status)) return;
  if (!is_directory(status) || !fs::is_empty(target_)) {
    if (const std::string why = objection_(target_); !why.empty()) refuse(why);
  }
  if (is_mount_point(target_) || holds(target_, ".")) {
    refuse("a mount point or the current folder cannot be replaced; name a folder in it");
  }
}

/// False if the file system has no locks.
bool StagedFolder::lock() {
  const fs::path path = hidden_ / kLockFile;
  detail::Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  check(file.get() >= 0, "write " + given_.string());
  const bool locked = ::flock(file.get(), LOCK_EX | LOCK_NB) == 0;
  struct stat status{};
  // A job that is just ending has deleted its lock.
  if (locked ? ::fstat(file.get(), &status) != 0 || status.st_nlink == 0 : errno == EWOULDBLOCK) {
    refuse("another job is writing it");
  }
  lock_ = std::move(file);
  return locked;
}

void StagedFolder::clear_leftovers(bool locked) const {
  const std::vector<fs::path> entries(fs::directory_iterator(hidden_), {});
  for (const fs::path& entry : entries) {
    const std::string name = entry.filename();
    const std::string stem = entry.stem();
    const bool from_here = stem.substr(stem.find('-') + 1) == host_name();
    if (name.starts_with("old") && !exists(target_)) {
      fs::rename(entry, target_);  // A job was killed between its two renames.
      check_target();
    } else if (name != kLockFile && ((locked && from_here) || is_abandoned(entry))) {
      discard(entry);
    }
  }
}

/// The folder is first moved, so that a job that still has it cannot publish half of it.
void StagedFolder::discard(const fs::path& folder) const noexcept {
  std::error_code ignored;  // What cannot be removed now is left to the next job.
  const fs::path bin = hidden_ / ("bin-" + job_);
  fs::rename(folder, bin, ignored);
  fs::remove_all(bin, ignored);
}

void StagedFolder::clean_up() noexcept {
  if (!lock_) return;
  std::error_code ignored;
  const fs::path old = hidden_ / ("old-" + job_);
  if (!exists(target_, ignored)) fs::rename(old, target_, ignored);
  if (exists(target_, ignored)) discard(old);
  discard(path());
  // Another machine's job may be using the lock too.
  if (std::distance(fs::directory_iterator(hidden_, ignored), {}) == 1) {
    fs::remove(hidden_ / kLockFile, ignored);
  }
  lock_ = {};
  fs::remove(hidden_, ignored);
}

void StagedFolder::publish() {
  check_target();  // Much may have changed during a long run.
  copy_access(target_, path());
  sync_folder(path());
  const std::string what = "move the finished folder to " + target_.string();
  const auto rename = [](const fs::path& from, const fs::path& to, unsigned flags = 0) {
    return ::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), flags) == 0;
  };
  // A rename replaces an empty folder and nothing else. Some file systems cannot swap two names.
  if (!rename(path(), target_)) {
    check(errno == ENOTEMPTY || errno == EEXIST, what);
    check_target();
    check(rename(path(), target_, RENAME_EXCHANGE) ||
              (errno == EINVAL && rename(target_, hidden_ / ("old-" + job_)) &&
               rename(path(), target_)),
          what);
  }
  sync_folder(target_.parent_path());
}

}  // namespace rondo::io
