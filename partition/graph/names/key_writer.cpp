#include <rondo/partition/graph/names/key_writer.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::graph::detail {
namespace {

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;

}  // namespace

KeyWriter::KeyWriter(Naming naming, int column, const SpoolPtr& spool)
    : naming_(std::move(naming)),
      column_(column),
      limit_(takes_text()    ? 0
             : naming_.count ? *naming_.count
                             : kSignBit),
      integers_(std::make_shared<SpooledColumn>(spool)),
      open_(takes_text() ? 0 : kBlockRows),
      keys_{.ids = integers_, .spool = spool} {}

std::optional<Integer> KeyWriter::add(std::string_view name) {
  if (takes_text()) {
    add_text(name);
    return std::nullopt;
  }
  const std::optional<Integer> number = to_integer(name);
  if (naming_.count) check_range(name, number);
  const auto needs = [&](NameKind kind, std::string_view why) {
    return OtherKind(kind, column_, fmt::format("{} {}", excerpt(name), why));
  };
  if (!number || (number->negative && number->magnitude > kSignBit)) {
    throw needs(NameKind::text, "is not a 64-bit integer, so all ids are text and sort as text");
  }
  if (naming_.kind == NameKind::integer && !number->negative && number->magnitude >= kSignBit) {
    throw needs(NameKind::unsigned_integer, "is too large for int64, so all ids are uint64");
  }
  if (naming_.kind == NameKind::unsigned_integer && number->negative) {
    throw needs(NameKind::text, "is negative while others need uint64, so all ids are text");
  }
  add_plain(number->negative ? 0 - number->magnitude : number->magnitude);
  return number;
}

void KeyWriter::check_range(std::string_view name, const std::optional<Integer>& number) const {
  if (number && !number->negative && is_plain(number->magnitude)) return;
  throw BadRow(fmt::format("with {} nodes{}{}, an id is a whole number from {} to {}, but found {}",
                           *naming_.count, naming_.counted_by.empty() ? "" : " in ",
                           naming_.counted_by, naming_.first, *naming_.count - 1 + naming_.first,
                           excerpt(name)));
}

void KeyWriter::add_text(std::string_view name) {
  if (name.size() > kLongestName) {
    throw BadRow(fmt::format("the name {} is over {} bytes long", excerpt(name), kLongestName));
  }
  if (!std::all_of(name.begin(), name.end(), [](unsigned char c) { return c > 0 && c < 0x80; })) {
    if (name.find('\0') != std::string_view::npos) {
      throw BadRow(fmt::format("the name {} holds a NUL byte", excerpt(name)));
    }
    if (!to_utf32(name)) {
      throw BadRow(fmt::format("the name {} is not UTF-8; save the file as UTF-8", excerpt(name)));
    }
  }
  pack_name(name, packed_);
  ++keys_.rows;
  if (packed_.size() >= kBlockRows * 16) put_texts();
}

void KeyWriter::put_integers() {
  integers_->append(std::as_bytes(std::span(open_).first(open_rows_)), open_rows_);
  open_rows_ = 0;
}

void KeyWriter::put_texts() {
  if (!packed_.empty()) keys_.texts.push_back(keys_.spool->put(packed_));
  packed_.clear();
}

Keys KeyWriter::finish() {
  put_texts();
  put_integers();
  integers_->close();
  keys_.rows += integers_->rows();
  keys_.lowest = integers_->lowest();
  keys_.highest = integers_->highest();
  return std::move(keys_);
}

}  // namespace rondo::graph::detail
