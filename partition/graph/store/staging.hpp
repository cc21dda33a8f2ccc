#pragma once
#include <rondo/partition/graph/store/file.hpp>

#include <filesystem>

namespace rondo::graph::detail {

/// Makes a folder appear whole or not at all. It is built inside a hidden neighbour,
/// `.NAME.rondo-partial`, and renamed into place. The neighbour is locked while it is in use, so
/// one that a killed job left behind is recognised and cleared. Every call blocks.
class StagedFolder {
 public:
  /// Throws `Code::invalid_argument` if anything but an empty folder is at `target`, or another
  /// job is writing it. Makes the folders above it.
  explicit StagedFolder(const std::filesystem::path& target);
  StagedFolder(const StagedFolder&) = delete;
  StagedFolder& operator=(const StagedFolder&) = delete;
  /// Removes all that was not published.
  ~StagedFolder();

  /// The folder to fill. The path is absolute.
  std::filesystem::path path() const { return hidden_ / "graph"; }
  /// Moves the folder, whose contents must be synced, into place. Never replaces any file.
  void publish();

 private:
  std::filesystem::path target_;
  std::filesystem::path hidden_;
  File lock_;
};

}  // namespace rondo::graph::detail
