#include <rondo/partition/graph/formats/text/text_file.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <array>

namespace rondo::graph::detail {

/// zlib's own `gzread` takes whatever follows a member, and is no member, for the end of the file.
struct TextFile::Gzip : z_stream {
  Gzip() : z_stream() {
    if (inflateInit2(this, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() { inflateEnd(this); }

  std::array<Bytef, 32 << 10> packed{};
  std::uint64_t bytes_in = 0;
  std::uint64_t bytes_out = 0;
  bool between_members = false;
};

TextFile::TextFile(const std::filesystem::path& path)
    : file_(File::open(path)), size_(file_.size()) {
  if (file_.head(kGzipMagic.size()) == kGzipMagic) gzip_ = std::make_shared<Gzip>();
}

std::uint64_t TextFile::position_of(std::uint64_t offset) const {
  return gzip_ ? gzip_->bytes_in : offset;
}

std::size_t TextFile::read(std::uint64_t offset, std::span<char> text) const {
  if (!gzip_) {
    text = text.first(std::min<std::uint64_t>(text.size(), size_ - std::min(offset, size_)));
    file_.read(offset, std::as_writable_bytes(text));
    return text.size();
  }
  if (offset < gzip_->bytes_out) gzip_ = std::make_shared<Gzip>();
  while (gzip_->bytes_out < offset) {
    if (unpack(text.first(std::min(text.size(), offset - gzip_->bytes_out))) == 0) return 0;
  }
  return unpack(text);
}

std::size_t TextFile::unpack(std::span<char> text) const {
  Gzip& gzip = *gzip_;
  gzip.next_out = reinterpret_cast<Bytef*>(text.data());
  gzip.avail_out = static_cast<uInt>(text.size());
  while (gzip.avail_out > 0) {
    if (gzip.avail_in == 0) {
      gzip.next_in = gzip.packed.data();
      gzip.avail_in = static_cast<uInt>(std::min(gzip.packed.size(), size_ - gzip.bytes_in));
      file_.read(gzip.bytes_in, std::as_writable_bytes(std::span(gzip.next_in, gzip.avail_in)));
      gzip.bytes_in += gzip.avail_in;
    }
    if (gzip.avail_in == 0 && gzip.between_members) break;
    const int status = inflate(&gzip, Z_NO_FLUSH);
    gzip.between_members = status == Z_STREAM_END;
    if (status == Z_STREAM_END) inflateReset(&gzip);
    if (status == Z_BUF_ERROR) refuse(0, "the gzip file is cut off");
    if (status < 0) refuse(0, "the gzip file is damaged, or has something appended");
  }
  gzip.bytes_out += text.size() - gzip.avail_out;
  return text.size() - gzip.avail_out;
}

void TextFile::refuse(std::int64_t line, std::string_view why) const {
  const std::string place = line > 0 ? fmt::format(":{}", line) : "";
  throw Error(Code::bad_input, fmt::format("{}{}: {}", file_.name(), place, why));
}

}  // namespace rondo::graph::detail
