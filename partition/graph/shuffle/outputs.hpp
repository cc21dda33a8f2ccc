#pragma once
#include <rondo/partition/graph/columns/pages.hpp>

#include <filesystem>
#include <functional>
#include <map>
#include <optional>

namespace rondo::graph::detail {

struct StoredFile {
  std::uint64_t bytes = 0;
  std::uint64_t checksum = 0;
};

/// The final place of one array of a part. Calls may block, and writes to different bytes may run
/// side by side.
class Output {
 public:
  /// In memory.
  Output(const RowFormat& format, std::int64_t rows) : memory_(allocate(format, rows)) {}
  /// Makes a `.npy` file and claims its space. It is open only while it is written to, as a rank
  /// may fill thousands.
  Output(std::filesystem::path path, const RowFormat& format, std::int64_t rows);

  /// `offset` counts bytes from the first element.
  void write(std::uint64_t offset, ByteView bytes) const;
  /// The same for the bytes that `make` puts in place, or for a file in `spare`.
  void fill(std::uint64_t offset, std::size_t size, ByteVector& spare,
            const std::function<void(std::byte*)>& make) const;
  /// In memory, lets `pages` provide for such a write.
  void prepare(std::uint64_t offset, std::size_t size, PageRecycler& pages) const {
    if (path_.empty()) pages.supply(memory_, offset, size);
  }
  /// All of it, to read and write.
  Array map() const;

 private:
  Array memory_;
  std::filesystem::path path_;
  std::uint64_t header_bytes_ = 0;
};

/// All arrays of the parts that one rank makes. Calls may block.
class Outputs {
 public:
  /// In `folder`, or in memory if that is empty.
  explicit Outputs(std::filesystem::path folder) : folder_(std::move(folder)) {}

  const std::filesystem::path& folder() const noexcept { return folder_; }
  bool on_disk() const noexcept { return !folder_.empty(); }
  /// The free bytes of the disk, or all those of this machine's memory.
  std::uint64_t room() const;

  /// The result lasts as long as this does.
  const Output& create(int part, const std::string& array, const RowFormat& format,
                       std::int64_t rows);
  std::optional<Array> find(int part, const std::string& array) const;

  std::vector<std::string> files() const;
  /// Waits until one of those is on disk, with the folders above it.
  StoredFile sync(const std::string& file) const;

 private:
  std::filesystem::path folder_;
  std::map<std::string, Output> by_file_;
};

}  // namespace rondo::graph::detail
