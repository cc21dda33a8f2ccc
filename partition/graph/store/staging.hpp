#pragma once
#include <rondo/partition/graph/store/file.hpp>

#include <filesystem>
#include <optional>
#include <vector>

namespace rondo::graph::detail {

/// Makes a folder appear whole or not at all. It is built inside a hidden neighbour,
/// `.NAME.rondo-partial`, and renamed into place. The neighbour is locked while it is in use, so
/// one that a killed job left behind is recognised and cleared. Every call blocks.
class StagedFolder {
 public:
  struct Terms {
    /// Whether a store at the target may be replaced.
    bool force = false;
    /// Files that must survive.
    std::vector<std::string> inputs;
    /// Goes into `path()`, so that no leftover on another host can pass for this folder.
    std::uint64_t token = 0;
  };

  /// Throws `Code::invalid_argument` if anything is at `target` but an empty folder or what the
  /// terms allow, or if another job is writing it. Makes the folders above it.
  StagedFolder(const std::filesystem::path& target, Terms terms);
  StagedFolder(const StagedFolder&) = delete;
  StagedFolder& operator=(const StagedFolder&) = delete;
  /// Removes all that was not published, and the store that was replaced.
  ~StagedFolder();

  /// The folder to fill. The path is absolute.
  std::filesystem::path path() const { return hidden_ / ("new-" + std::to_string(terms_.token)); }
  /// Moves the folder, whose contents must be synced, into place.
  void publish();

 private:
  void check_target() const;
  void replace_store();
  void clear(std::error_code& failure) const;

  Terms terms_;
  std::filesystem::path given_;
  std::filesystem::path target_;
  std::filesystem::path hidden_;
  std::optional<File> lock_;
};

}  // namespace rondo::graph::detail
