#include <rondo/partition/graph/columns/naming.hpp>
#include <rondo/partition/graph/columns/npy.hpp>
#include <rondo/partition/graph/columns/rows.hpp>
#include <rondo/partition/graph/shuffle/outputs.hpp>
#include <rondo/partition/io/staged_folder.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>
#include <unistd.h>

namespace rondo::graph::detail {

Output::Output(std::filesystem::path path, const RowFormat& format, std::int64_t rows)
    : path_(std::move(path)) {
  const std::string header = npy_header(format, rows);
  header_bytes_ = header.size();
  File file = File::create(path_);
  file.reserve(header_bytes_ + format.bytes(rows));
  file.write(0, std::as_bytes(std::span(header)));
}

void Output::write(std::uint64_t offset, ByteView bytes) const {
  if (path_.empty()) return copy_row(writable(memory_).data() + offset, bytes.data(), bytes.size());
  // The disk is set going on each stretch as a write completes it.
  constexpr std::uint64_t kStretch = std::uint64_t{2} << 20;
  File file = File::reopen(path_);
  offset += header_bytes_;
  file.write(offset, bytes);
  const std::uint64_t from = offset / kStretch * kStretch;
  const std::uint64_t to = (offset + bytes.size()) / kStretch * kStretch;
  if (to > from) file.start_sync(from, to - from);
}

void Output::fill(std::uint64_t offset, std::size_t size, ByteVector& spare,
                  const std::function<void(std::byte*)>& make) const {
  if (path_.empty()) return make(writable(memory_).data() + offset);
  const auto bytes = room_in(spare, size);
  make(bytes.data());
  write(offset, bytes);
}

Array Output::map() const { return path_.empty() ? memory_ : map_npy(File::reopen(path_), true); }

std::uint64_t Outputs::room() const {
  if (on_disk()) return std::filesystem::space(folder_).available;
  return static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES)) * ::sysconf(_SC_PAGESIZE);
}

const Output& Outputs::create(int part, const std::string& array, const RowFormat& format,
                              std::int64_t rows) {
  const std::string name = file_name(part, array);
  if (!on_disk()) return by_file_.emplace(name, Output(format, rows)).first->second;
  // A claim that fails would first take all the space there is.
  if (const std::uint64_t free = room(); format.bytes(rows) > free) {
    throw Error(Code::system, fmt::format("the disk is full: {} needs {} bytes, and {} are free",
                                          name, format.bytes(rows), free));
  }
  std::error_code failure;
  create_directories((folder_ / name).parent_path(), failure);
  if (failure) {
    throw Error(Code::system, fmt::format("cannot create {}: {}", name, failure.message()));
  }
  return by_file_.emplace(name, Output(folder_ / name, format, rows)).first->second;
}

std::optional<Array> Outputs::find(int part, const std::string& array) const {
  const auto found = by_file_.find(file_name(part, array));
  return found == by_file_.end() ? std::nullopt : std::optional(found->second.map());
}

std::vector<std::string> Outputs::files() const {
  std::vector<std::string> names;
  for (const auto& [name, output] : by_file_) names.push_back(name);
  return names;
}

StoredFile Outputs::sync(const std::string& file) const {
  File open = File::reopen(folder_ / file);
  open.start_sync(0, 0);
  const StoredFile stored{open.size(), open.checksum()};
  open.sync();
  for (std::filesystem::path above = file; !(above = above.parent_path()).empty();) {
    io::sync_folder(folder_ / above);
  }
  return stored;
}

}  // namespace rondo::graph::detail
