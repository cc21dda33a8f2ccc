#pragma once
#include <rondo/partition/graph/part.hpp>
#include <rondo/partition/graph/shuffle/outputs.hpp>

#include <filesystem>
#include <set>

namespace rondo::graph::detail {

inline constexpr const char* kManifestFile = "manifest.json";

/// By their paths within the folder.
using StoredFiles = std::map<std::string, StoredFile>;

/// What `manifest.json` says about a stored graph. It holds no time and no path of the input, so
/// the same graph gives the same bytes.
struct Manifest {
  Summary summary;
  /// For each array that came from labelled columns of text, their labels.
  std::map<std::string, std::vector<std::string>> columns;
  /// For each node type whose labels were words, the word for each number.
  std::map<std::string, std::vector<std::string>> classes;
  /// For each node type that has any, the names of the user's own arrays.
  std::map<std::string, std::set<std::string>> node_arrays;
  StoredFiles files;
};

/// Writes and syncs the manifest in `folder`.
void write_manifest(const std::filesystem::path& folder, const Manifest& manifest);
/// Throws `Code::bad_input` if `folder` has none, or one that is damaged or of a later version.
Manifest read_manifest(const std::filesystem::path& folder);
/// Whether the folder's manifest says that it is a store, of whatever version.
bool is_store(const std::filesystem::path& folder);

}  // namespace rondo::graph::detail
