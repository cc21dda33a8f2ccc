#include <rondo/partition/graph/store/staging.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdio>

namespace rondo::graph::detail {
namespace {

namespace fs = std::filesystem;
using rondo::detail::throw_errno;

[[noreturn]] void refuse(const fs::path& target, const std::string& why) {
  throw Error(Code::invalid_argument, fmt::format("cannot write {}: {}", target.string(), why));
}

bool is_mount_point(const fs::path& folder) {
  struct stat inner{};
  struct stat outer{};
  return ::stat(folder.c_str(), &inner) == 0 && ::stat(folder.parent_path().c_str(), &outer) == 0 &&
         inner.st_dev != outer.st_dev;
}

/// The real path of `given`, once it is known that a rename can put a folder there.
fs::path vacant_path(const fs::path& given) try {
  if (given.empty()) throw Error(Code::invalid_argument, "the output folder's name is empty");
  fs::path target = fs::weakly_canonical(fs::absolute(given));
  if (!target.has_filename()) target = target.parent_path();
  if (const auto status = fs::symlink_status(target); exists(status)) {
    if (!is_directory(status) || !fs::is_empty(target)) {
      refuse(given, "it already exists; remove it or choose another name");
    }
    if (is_mount_point(target) || fs::equivalent(target, ".")) {
      refuse(given, "a mount point or the current folder cannot be replaced; name a folder in it");
    }
  }
  fs::create_directories(target.parent_path());
  return target;
} catch (const fs::filesystem_error& failure) {
  refuse(given, failure.code().message());
}

File lock_folder(const fs::path& hidden, const fs::path& given) {
  std::error_code failure;
  fs::create_directory(hidden, failure);
  if (failure) refuse(given, failure.message());
  File lock = File::for_lock(hidden / "lock");
  if (!lock.try_lock()) refuse(given, "another job is writing it");
  return lock;
}

}  // namespace

StagedFolder::StagedFolder(const fs::path& target)
    : target_(vacant_path(target)),
      hidden_(target_.parent_path() / ("." + target_.filename().string() + ".rondo-partial")),
      lock_(lock_folder(hidden_, target)) {
  std::error_code failure;
  fs::remove_all(path(), failure);
  if (!failure) fs::create_directory(path(), failure);
  if (failure) refuse(target, failure.message());
}

StagedFolder::~StagedFolder() {
  // The lock goes last, and what cannot be removed now is cleared by the next job.
  std::error_code ignored;
  fs::remove_all(path(), ignored);
  fs::remove(hidden_ / "lock", ignored);
  fs::remove(hidden_, ignored);
}

void StagedFolder::publish() {
  File::sync_folder(path());
  // Renaming a folder replaces an empty folder and nothing else.
  if (std::rename(path().c_str(), target_.c_str()) != 0) {
    throw_errno("move the finished folder to " + target_.string());
  }
  File::sync_folder(target_.parent_path());
}

}  // namespace rondo::graph::detail
