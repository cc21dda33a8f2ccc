#include <rondo/partition/graph/store/manifest.hpp>
#include <rondo/partition/graph/store/staging.hpp>
#include <rondo/runtime/error.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>

namespace rondo::graph::detail {
namespace {

namespace fs = std::filesystem;
using rondo::detail::throw_errno;

constexpr const char* kLockFile = "lock";
/// Where a store waits between two renames, on a file system that cannot swap two names.
constexpr const char* kSetAside = "old";

[[noreturn]] void refuse_target(const fs::path& target, const std::string& why) {
  throw Error(Code::invalid_argument, fmt::format("cannot write {}: {}", target.string(), why));
}

bool is_mount_point(const fs::path& folder) {
  struct stat inner{};
  struct stat outer{};
  return ::stat(folder.c_str(), &inner) == 0 && ::stat(folder.parent_path().c_str(), &outer) == 0 &&
         inner.st_dev != outer.st_dev;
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

}  // namespace

StagedFolder::StagedFolder(const fs::path& target, Terms terms) try
    : terms_(std::move(terms)), given_(target) {
  if (target.empty()) throw Error(Code::invalid_argument, "the output folder's name is empty");
  target_ = fs::weakly_canonical(fs::absolute(target));
  if (!target_.has_filename()) target_ = target_.parent_path();
  hidden_ = target_.parent_path() / ("." + target_.filename().string() + ".rondo-partial");
  check_target();
  fs::create_directories(hidden_);
  lock_ = File::for_lock(hidden_ / kLockFile);
  if (!lock_->try_lock()) refuse_target(target, "another job is writing it");

  std::error_code failure;
  clear(failure);
  if (failure) refuse_target(target, failure.message());
  fs::create_directory(path());
} catch (const fs::filesystem_error& failure) {
  refuse_target(target, failure.code().message());
}

StagedFolder::~StagedFolder() {
  // The lock goes last, and what cannot be removed now is cleared by the next job.
  std::error_code ignored;
  clear(ignored);
  fs::remove(hidden_ / kLockFile, ignored);
  fs::remove(hidden_, ignored);
}

void StagedFolder::check_target() const {
  const auto status = fs::symlink_status(target_);
  if (!exists(status)) return;
  if (!is_directory(status) || !fs::is_empty(target_)) {
    if (!is_store(target_)) {
      refuse_target(given_, fmt::format("it already exists{}; remove it or choose another name",
                                        terms_.force ? ", and --force replaces only a store" : ""));
    }
    if (!terms_.force) refuse_target(given_, "it already exists; --force replaces it");
    for (const std::string& input : terms_.inputs) {
      if (holds(target_, input)) refuse_target(given_, "it holds the input " + input);
    }
  }
  if (is_mount_point(target_) || holds(target_, ".")) {
    refuse_target(given_,
                  "a mount point or the current folder cannot be replaced; name a folder in it");
  }
}

void StagedFolder::clear(std::error_code& failure) const {
  if (exists(hidden_ / kSetAside, failure) && !exists(target_, failure)) {
    fs::rename(hidden_ / kSetAside, target_, failure);
  }
  if (failure) return;
  for (fs::directory_iterator entry(hidden_, failure), end; !failure && entry != end;) {
    if (entry->path().filename() != kLockFile) {
      // Without its manifest, what is half removed cannot pass for a store.
      fs::remove(entry->path() / kManifestFile, failure);
      fs::remove_all(entry->path(), failure);
    }
    if (!failure) entry.increment(failure);
  }
}

void StagedFolder::publish() {
  File::sync_folder(path());
  check_target();  // Much may have changed during a long run.
  if (terms_.force && is_store(target_)) {
    replace_store();
  } else if (std::rename(path().c_str(), target_.c_str()) != 0) {
    // Renaming a folder replaces an empty folder and nothing else.
    throw_errno("move the finished folder to " + target_.string());
  }
  File::sync_folder(target_.parent_path());
}

void StagedFolder::replace_store() {
  if (::renameat2(AT_FDCWD, path().c_str(), AT_FDCWD, target_.c_str(), RENAME_EXCHANGE) == 0)
    return;
  if (errno != EINVAL || std::rename(target_.c_str(), (hidden_ / kSetAside).c_str()) != 0 ||
      std::rename(path().c_str(), target_.c_str()) != 0) {
    throw_errno("replace " + target_.string());
  }
}

}  // namespace rondo::graph::detail
