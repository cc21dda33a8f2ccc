#include <rondo/partition/graph/text/text_file.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>

namespace rondo::graph::detail {

TextFile::TextFile(const std::filesystem::path& path)
    : file_(File::open(path)), size_(file_.size()), gzip_(nullptr, gzclose_r) {
  if (file_.head(kGzipMagic.size()) != kGzipMagic) return;
  gzip_.reset(gzopen(path.c_str(), "rbe"));
  if (!gzip_) rondo::detail::throw_errno("read " + name());
  gzbuffer(gzip_.get(), 32 << 10);
}

std::uint64_t TextFile::position_of(std::uint64_t offset) const {
  return gzip_ ? gzoffset(gzip_.get()) : offset;
}

std::size_t TextFile::read(std::uint64_t offset, std::span<char> text) const {
  if (!gzip_) {
    text = text.first(std::min<std::uint64_t>(text.size(), size_ - std::min(offset, size_)));
    file_.read(offset, std::as_writable_bytes(text));
    return text.size();
  }
  gzseek(gzip_.get(), static_cast<z_off_t>(offset), SEEK_SET);
  const std::size_t got = gzfread(text.data(), 1, text.size(), gzip_.get());
  int status = Z_OK;
  const char* const cause = gzerror(gzip_.get(), &status);  // It starts with the path.
  if (status == Z_OK) return got;
  throw Error(Code::bad_input, fmt::format("{}; the gzip file is {}", cause,
                                           status == Z_BUF_ERROR ? "cut off" : "damaged"));
}

std::string TextFile::head(std::size_t most) const {
  std::string text(most, '\0');
  text.resize(read(0, text));
  return text;
}

}  // namespace rondo::graph::detail
