#include <rondo/partition/graph/ids/key_writer.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::graph::detail {
namespace {

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;

}  // namespace

KeyWriter::KeyWriter(const std::vector<Naming>& namings, int key, const SpoolPtr& spool)
    : naming_(namings[key]),
      key_(key),
      of_nodes_(namings.size() == 1),
      packs_(!naming_.count && (naming_.kind == NameKind::text || naming_.spelled)),
      limit_(packs_          ? 0
             : naming_.count ? *naming_.count
                             : kSignBit),
      integers_(std::make_shared<SpooledColumn>(spool)),
      open_(packs_ ? 0 : kBlockRows),
      keys_{.ids = integers_, .spool = spool} {
  if (!naming_.count) naming_.first = 0;
}

std::uint64_t KeyWriter::add(std::string_view name, bool among_numbers) {
  check_present(name);
  if (packs_ && naming_.kind == NameKind::text) {
    add_text(name);
    return 0;
  }
  const std::optional<Integer> number = to_integer(name);
  if (naming_.count) check_range(name, number);
  const auto needs = [&](NameKind kind, std::string_view why) {
    if (kind == NameKind::text && naming_.chosen)
      throw BadRow(excerpt(name) + " is not a 64-bit integer");
    return OtherKind({key_, kind, naming_.spelled, fmt::format("{} {}", excerpt(name), why)});
  };
  if (!number && among_numbers && !naming_.chosen && !is_whole(name)) {
    throw BadRow(
        excerpt(name) +
        " stands among ids that are numbers; remove it, or pass --names text if it is a node");
  }
  if (!number || (number->negative && number->magnitude > kSignBit)) {
    throw needs(NameKind::text, "is not a 64-bit integer, so all ids are text and sort as text");
  }
  if (naming_.kind == NameKind::integer && !number->negative && number->magnitude >= kSignBit) {
    throw needs(NameKind::unsigned_integer, "is too large for int64, so all ids are uint64");
  }
  if (naming_.kind == NameKind::unsigned_integer && number->negative) {
    throw needs(NameKind::text, "is negative while others need uint64, so all ids are text");
  }
  if (!number->plain && !packs_ && !naming_.count && !naming_.chosen) {
    throw OtherKind(
        {key_, naming_.kind, true,
         "ids are numbers, so " + excerpt(name) + " is taken by its value; --names text keeps it"});
  }
  const std::uint64_t bits = number->negative ? 0 - number->magnitude : number->magnitude;
  if (packs_) {
    const std::uint64_t start = sortable(static_cast<std::int64_t>(bits), naming_.kind);
    std::string both(reinterpret_cast<const char*>(&start), sizeof start);
    add_packed(both.append(number->plain ? "" : name.substr(0, kLongestName)));
  } else {
    add_plain(bits);
  }
  return bits;
}

void KeyWriter::check_present(std::string_view name) const {
  const char* const end = of_nodes_ ? "id" : key_ == 0 ? "source" : "destination";
  if (name.empty()) throw BadRow(fmt::format("the {} is missing", end));
  if (naming_.chosen == Names::text) return;
  if (is_missing(name)) {
    throw BadRow(
        fmt::format("the {} is missing; pass --names text if {} is a node", end, excerpt(name)));
  }
  if (of_nodes_ && is_total(name)) {
    throw BadRow(
        fmt::format("{} may be a row of sums; remove it, or pass --names numbers to skip it, or "
                    "--names text if it is a node",
                    excerpt(name)));
  }
}

void KeyWriter::check_range(std::string_view name, const std::optional<Integer>& number) const {
  if (number && !number->negative && is_plain(number->magnitude)) return;
  throw BadRow(
      fmt::format("with {} nodes{}{}, an id is a whole number from {} to {}, but found {}{}",
                  *naming_.count, naming_.counted_by.empty() ? "" : " in ", naming_.counted_by,
                  naming_.first, *naming_.count - 1 + naming_.first, excerpt(name),
                  to_count(name) == *naming_.count && naming_.first == 0
                      ? "; pass --first-id 1 if ids count from 1"
                      : ""));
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
  add_packed(name);
}

void KeyWriter::add_packed(std::string_view name) {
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
