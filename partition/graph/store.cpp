#include <rondo/partition/graph/columns/rows.hpp>
#include <rondo/partition/graph/store.hpp>
#include <rondo/partition/graph/store/assembly.hpp>
#include <rondo/partition/graph/store/naming.hpp>
#include <rondo/partition/graph/store/npy.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

namespace rondo::graph {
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

Store::Store(std::string folder)
    : folder_(std::move(folder)),
      manifest_(std::make_shared<detail::Manifest>(detail::read_manifest(folder_))) {}

const Summary& Store::summary() const noexcept { return manifest_->summary; }

Part Store::load_part(int part) const {
  const detail::StoredFiles files = files_of(*manifest_, part);
  const auto find = [&](const std::string& array) -> std::optional<Array> {
    const auto stored = files.find(detail::file_name(part, array));
    if (stored == files.end()) return std::nullopt;
    return detail::map_npy(open_whole(folder_, *stored));
  };
  return detail::assemble_part(*manifest_, part, find, folder_);
}

PartStatistics Store::statistics(int part) const {
  const Part loaded = load_part(part);
  PartStatistics sizes;
  for (const auto& [type, nodes] : loaded.node_types) sizes.nodes += nodes.book.size(part);
  for (const auto& [name, file] : files_of(*manifest_, part)) sizes.bytes += file.bytes;
  for (const auto& [type, edges] : loaded.edge_types) {
    if (type.role != Role::message) continue;
    const bool by_source = loaded.by == End::source;
    const RangeBook& far = loaded.nodes(by_source ? type.destination : type.source).book;
    sizes.edges += edges.book.size(part);
    const auto ends = by_source ? edges.destinations() : edges.sources();
    sizes.cut_edges +=
        std::ssize(ends) - detail::count_inside(ends, far.begin(part), far.end(part));
  }
  return sizes;
}

std::vector<std::string> Store::verify(int part) const {
  std::vector<std::string> faults;
  for (const auto& stored : files_of(*manifest_, part)) {
    try {
      const detail::File file = open_whole(folder_, stored);
      if (file.checksum() != stored.second.checksum) {
        faults.push_back(file.name() + " does not match its checksum");
      }
    } catch (const Error& failure) {
      faults.emplace_back(failure.what());
    }
  }
  return faults;
}

}  // namespace rondo::graph
