#pragma once
#include <rondo/partition/graph/book.hpp>
#include <rondo/partition/graph/columns/spool.hpp>
#include <rondo/partition/graph/options.hpp>

#include <string_view>

namespace rondo::graph::detail {

/// What the names of a type's nodes are taken to be. Reading starts with the first kind, and starts
/// again with a later one when a name does not fit.
enum class NameKind : std::uint8_t { integer, unsigned_integer, text };

/// How the names of one node type are read.
struct Naming {
  NameKind kind = NameKind::integer;
  /// What the user has said that they are.
  std::optional<Names> chosen;
  /// Whether integers keep their spellings, to find out if one has two. A packed name is then the
  /// integer's sortable bytes, and its spelling unless that is plain.
  bool spelled = false;
  /// If set, names are row numbers: this many, from `first` on.
  std::optional<std::int64_t> count;
  std::int64_t first = 0;
  /// The file that gave the count, if one did.
  std::string counted_by;
};

/// A name or a value that is sound, but not as its kind was being read.
struct Misfit {
  static constexpr int kValue = -1;
  /// Which of its table's keys it is, or `kValue`.
  int key = kValue;
  NameKind needs = NameKind::text;
  bool spelled = false;
  std::string why;
};

/// A rank's column of references to nodes. Numbering turns names into `ids`.
struct Keys {
  /// Until then, the names if they are integers, bit for bit.
  ColumnPtr ids;
  /// How many names a file gave, and the least and greatest integer among them.
  std::int64_t rows = 0;
  std::int64_t lowest = INT64_MAX;
  std::int64_t highest = INT64_MIN;
  /// Blocks of packed names if they are text.
  SpoolPtr spool;
  std::vector<Spool::Extent> texts;
};

/// Every stored name takes the room of the longest, so one runaway field must not set that.
inline constexpr std::size_t kLongestName = 4096;

/// Nothing for bytes that are not UTF-8.
std::optional<std::u32string> to_utf32(std::string_view text);

/// Packed names lie end to end, each after its length in two bytes.
void pack_name(std::string_view name, ByteVector& packed);
/// The first name of `packed`, and the same taken off it.
std::string_view first_name(ByteView packed);
std::string_view take_name(ByteView& packed);

/// An integer as eight bytes that sort as it does.
std::uint64_t sortable(std::int64_t bits, NameKind kind);
/// How many bytes such a name, or a text, takes in an array of names, and those bytes.
std::size_t stored_bytes(std::string_view name, NameKind kind);
void store_name(std::string_view name, NameKind kind, std::span<std::byte> row);
/// A row of such an array, in UTF-8.
std::string name_at(const Array& names, std::int64_t row);

/// "nodes" or "user nodes".
std::string nodes_in_words(std::string_view type);

}  // namespace rondo::graph::detail
