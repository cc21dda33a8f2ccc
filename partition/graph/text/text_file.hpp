#pragma once
#include <rondo/partition/graph/store/file.hpp>

struct gzFile_s;

namespace rondo::graph::detail {

inline constexpr std::string_view kGzipMagic = "\x1F\x8B";

/// The text of a file, which may be gzipped. Offsets count bytes of the text. Every call blocks,
/// and fails with an `Error` that names the file.
class TextFile {
 public:
  explicit TextFile(const std::filesystem::path& path);

  const File& file() const noexcept { return file_; }
  const std::string& name() const noexcept { return file_.name(); }
  /// If so, going back in it means unpacking it again from the start.
  bool gzipped() const noexcept { return gzip_ != nullptr; }
  /// How far into the file itself reading has got, once the text is read up to `offset`.
  std::uint64_t position_of(std::uint64_t offset) const;

  /// Gives how many bytes it read, which is fewer than asked only at the end.
  std::size_t read(std::uint64_t offset, std::span<char> text) const;
  std::string head(std::size_t most) const;

 private:
  File file_;
  std::uint64_t size_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> gzip_;
};

}  // namespace rondo::graph::detail
