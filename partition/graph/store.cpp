#include <rondo/partition/graph/columns/naming.hpp>
#include <rondo/partition/graph/columns/npy.hpp>
#include <rondo/partition/graph/store.hpp>
#include <rondo/partition/graph/store/assembly.hpp>
#include <rondo/partition/graph/store/survey.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

#include <set>

namespace rondo::graph {

struct detail::OpenStore {
  File folder;
  Manifest manifest;
  /// The paths, within a part's folder, that any part has.
  std::set<std::string> files_of_a_part;
};

namespace {

detail::StoredFiles files_of(const detail::Manifest& manifest, int part) {
  manifest.summary.nodes.begin()->second.end(part);  // Refuses a part that does not exist.
  const std::string folder = detail::part_folder(part);
  return {manifest.files.lower_bound(folder + '/'), manifest.files.lower_bound(folder + '0')};
}

detail::File open_whole(const std::filesystem::path& folder,
                        const detail::StoredFiles::value_type& stored) {
  detail::File file = detail::File::open(folder / stored.first);
  if (file.size() == stored.second.bytes) return file;
  throw Error(Code::bad_input, fmt::format("{} has {} bytes, but was written with {}", file.name(),
                                           file.size(), stored.second.bytes));
}

}  // namespace

Store::Store(std::string folder) {
  // For a folder that is not there, this gives the error that names the manifest.
  if (std::error_code absent; !std::filesystem::exists(folder, absent))
    detail::read_manifest(folder);
  // A swap is never undone, so all that was read between two looks at one folder came from it.
  while (!open_ || replaced()) {
    const auto open =
        std::make_shared<detail::OpenStore>(detail::OpenStore{detail::File::folder(folder)});
    open_ = open;
    try {
      open->manifest = detail::read_manifest(folder);
    } catch (const Error&) {
      if (!replaced()) throw;
    }
    for (const auto& [path, file] : open->manifest.files) {
      open->files_of_a_part.insert(path.substr(path.find('/') + 1));
    }
  }
}

const Summary& Store::summary() const noexcept { return open_->manifest.summary; }

bool Store::replaced() const { return open_->folder.replaced(); }

Part Store::load_part(int part) const {
  const std::filesystem::path folder = open_->folder.name();
  const detail::StoredFiles files = files_of(open_->manifest, part);
  const auto find = [&](const std::string& array) -> std::optional<Array> {
    const std::string path = detail::file_name(part, array);
    const auto stored = files.find(path);
    if (stored != files.end()) return detail::map_npy(open_whole(folder, *stored));
    std::error_code absent;
    if (!open_->files_of_a_part.contains(path.substr(path.find('/') + 1)) &&
        !exists(folder / path, absent)) {
      return std::nullopt;
    }
    throw Error(Code::bad_input, (folder / path).string() + " is left out of the manifest");
  };
  try {
    Part loaded = detail::assemble_part(open_->manifest, part, find, folder);
    if (!replaced()) return loaded;
  } catch (const Error&) {
    if (!replaced()) throw;
  }
  throw Error(Code::bad_input,
              folder.string() + " was replaced or removed after it was opened; open it again");
}

PartStatistics Store::statistics(int part) const {
  const Part loaded = load_part(part);
  PartStatistics sizes;
  for (const auto& [type, nodes] : loaded.node_types) {
    sizes.nodes += nodes.book.size(part);
    if (const auto count = detail::training_nodes(nodes)) sizes.training_nodes[type] = *count;
  }
  for (const auto& [name, file] : files_of(open_->manifest, part)) sizes.bytes += file.bytes;
  detail::count_edges(loaded, sizes);
  return sizes;
}

TableBook Store::owners(std::string_view type) const {
  return detail::merge_names(summary().parts(),
                             [&](int part) { return load_part(part).nodes(type); });
}

std::vector<std::string> Store::verify(int part) const {
  std::vector<std::string> faults;
  for (const auto& stored : files_of(open_->manifest, part)) {
    try {
      const detail::File file = open_whole(open_->folder.name(), stored);
      if (file.checksum() != stored.second.checksum) {
        faults.push_back(file.name() + " does not match its checksum");
      }
    } catch (const Error& failure) {
      faults.emplace_back(failure.what());
    }
  }
  try {
    if (replaced()) faults.clear();
    if (faults.empty()) load_part(part);
  } catch (const Error& failure) {
    faults.emplace_back(failure.what());
  }
  return faults;
}

}  // namespace rondo::graph
