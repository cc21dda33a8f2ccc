#pragma once
#include <rondo/runtime/base/descriptor.hpp>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace rondo::io {

/// Makes a folder appear whole or not at all. It is built inside a hidden neighbour,
/// `.NAME.rondo-partial`, and renamed into place, with the mode, group and access lists of the
/// folder that it replaces.
///
/// Safety does not rest on locks, which some file systems lack and others keep to one machine.
/// Each job has a draft of its own, and the rename decides between jobs. The lock only refuses a
/// second job early, and shows that a draft from this machine was left by a job that is gone.
///
/// Every call blocks. It throws `std::invalid_argument` for a target that is taken, and
/// `std::system_error` for what the system refuses.
class StagedFolder {
 public:
  /// Says why what is at the target, and is no empty folder, must stay. Empty if it need not.
  using Objection = std::function<std::string(const std::filesystem::path& target)>;

  /// Makes the folders above `target`.
  StagedFolder(const std::filesystem::path& target, Objection objection);
  StagedFolder(const StagedFolder&) = delete;
  StagedFolder& operator=(const StagedFolder&) = delete;
  /// Removes all that was not published, and the folder that was replaced.
  ~StagedFolder();

  /// The folder to fill. The path is absolute, and no other job has had it.
  std::filesystem::path path() const { return hidden_ / ("new-" + job_); }
  /// Moves the folder, whose contents must be synced, into place.
  void publish();

 private:
  void check_target() const;
  bool lock();
  void clear_leftovers(bool locked) const;
  void discard(const std::filesystem::path& folder) const noexcept;
  void clean_up() noexcept;
  [[noreturn]] void refuse(const std::string& why) const;

  Objection objection_;
  std::filesystem::path given_;
  std::filesystem::path target_;
  std::filesystem::path hidden_;
  /// "HOST.RANDOM".
  std::string job_;
  detail::Descriptor lock_;
};

/// Waits until the entries of `folder` are on disk, if its file system can tell.
void sync_folder(const std::filesystem::path& folder);
/// The objection to replacing an earlier result of the same kind. That takes `force`, and never
/// destroys one of the `inputs`.
std::string objection_to_replacing(const std::filesystem::path& target, bool force,
                                   const std::vector<std::filesystem::path>& inputs);

}  // namespace rondo::io
