#pragma once
#include <rondo/partition/graph/columns/file.hpp>

namespace rondo::graph::detail {

inline constexpr std::string_view kGzipMagic = "\x1F\x8B";

/// The text of a file, which may be gzipped. Offsets count bytes of the text. Every call blocks,
/// and fails with an `Error` that names the file.
class TextFile {
 public:
  explicit TextFile(const std::filesystem::path& path);

  const File& file() const noexcept { return file_; }
  /// If so, going back in it means unpacking it again from the start.
  bool gzipped() const noexcept { return gzip_ != nullptr; }
  /// How far into the file itself reading has got, once the text is read up to `offset`.
  std::uint64_t position_of(std::uint64_t offset) const;

  /// Gives how many bytes it read, which is fewer than asked only at the end.
  std::size_t read(std::uint64_t offset, std::span<char> text) const;
  /// Throws `Code::bad_input` about a line, or with 0 about the whole file.
  [[noreturn]] void refuse(std::int64_t line, std::string_view why) const;

 private:
  struct Gzip;
  std::size_t unpack(std::span<char> text) const;

  File file_;
  std::uint64_t size_;
  mutable std::shared_ptr<Gzip> gzip_;
};

}  // namespace rondo::graph::detail
