#pragma once
#include <rondo/runtime/base/descriptor.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace rondo::graph::detail {

/// An open file, read and written by position. Every call blocks, and fails with an `Error` that
/// names the file.
class File {
 public:
  /// Opens a user's file to read. Anything but a regular file is `Code::bad_input`.
  static File open(const std::filesystem::path& path);
  /// Makes a new file. Fails if the path is taken.
  static File create(const std::filesystem::path& path);
  /// Opens a file that `create` made, to read and write.
  static File reopen(const std::filesystem::path& path);
  /// Makes a file with no name in `folder`, which is gone however the process ends.
  static File scratch(const std::filesystem::path& folder);
  /// Opens a folder, only to tell later whether a path still leads to it.
  static File folder(const std::filesystem::path& path);

  const std::string& name() const noexcept { return name_; }
  int descriptor() const noexcept { return descriptor_.get(); }
  std::uint64_t size() const;
  /// The first `most` bytes, or all if there are fewer.
  std::string head(std::uint64_t most) const;
  /// XXH3-64 of the whole file.
  std::uint64_t checksum() const;
  /// Maps the whole file, which must not be empty, for as long as the pointer lives.
  std::shared_ptr<std::byte> map(bool writable) const;
  /// Fills all of `bytes`, or fails.
  void read(std::uint64_t offset, std::span<std::byte> bytes) const;
  void write(std::uint64_t offset, std::span<const std::byte> bytes);
  /// Claims the disk space for `size` bytes, so that a full disk is found before the work is done.
  void reserve(std::uint64_t size);
  /// Sets these bytes on their way to disk, which leaves `sync` less to wait for.
  void start_sync(std::uint64_t offset, std::uint64_t size) noexcept;
  void sync();
  /// Whether its name now leads to another file, or to none.
  bool replaced() const;

 private:
  File(int descriptor, std::string name) noexcept
      : descriptor_(descriptor), name_(std::move(name)) {}
  static File open_with(const std::filesystem::path& path, int flags, const char* verb);

  rondo::detail::Descriptor descriptor_;
  std::string name_;
};

}  // namespace rondo::graph::detail
