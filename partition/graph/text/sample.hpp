#pragma once
#include <rondo/partition/graph/text/row_reader.hpp>

#include <algorithm>

namespace rondo::graph::detail {

inline constexpr std::size_t kSampleRows = 128;
/// How far down a header is looked for.
inline constexpr std::size_t kMostTitleRows = 16;

/// One of a file's first rows that hold something.
struct Sampled {
  std::vector<std::string> fields;
  std::int64_t line = 0;
  std::uint64_t end_offset = 0;
  std::int64_t end_line = 0;
  bool gap_after = false;

  std::string_view at(std::size_t column) const {
    return column < fields.size() ? std::string_view(fields[column]) : std::string_view();
  }
  std::size_t filled() const {
    return fields.size() - std::count(fields.begin(), fields.end(), "");
  }
  bool starts_with_integers() const { return to_integer(at(0)) && to_integer(at(1)); }
  bool starts_with_no_number() const { return !is_number(at(0)) && !is_number(at(1)); }
};
using Sample = std::span<const Sampled>;

std::vector<Sampled> sample_rows(const TextFile& file, char separator);

/// Whether at least half of `rows` pass.
template <class Test>
bool most(Sample rows, Test test) {
  return !rows.empty() && 2 * std::ranges::count_if(rows, test) >= std::ssize(rows);
}

/// The separator with which the file looks most like edges, or else like a key and numbers.
char detect_separator(const TextFile& file, bool of_edges);

/// Throws `Code::bad_input` about a row.
[[noreturn]] void refuse_row(const TextFile& file, const Sampled& row, std::string_view why);

}  // namespace rondo::graph::detail
