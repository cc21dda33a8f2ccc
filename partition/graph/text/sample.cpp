#include <rondo/partition/graph/text/header.hpp>
#include <rondo/partition/graph/text/sample.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

namespace rondo::graph::detail {
namespace {

/// How much the rows look like a table. More is better, and earlier elements count most.
std::array<std::size_t, 4> plausibility(Sample rows, char separator, bool of_edges) {
  const bool certain = most(rows, [&](const Sampled& row) {
    if (!of_edges) return to_integer(row.at(0)) && is_number(row.at(1));
    return row.starts_with_integers() || (separator == kBlanks && row.at(2).starts_with('{'));
  });
  if (certain) return {2};
  const bool labelled =
      std::ranges::any_of(rows.first(std::min(rows.size(), kMostTitleRows)),
                          [](const Sampled& row) { return labelled_ends(row.fields).has_value(); });
  const auto splits = [](const Sampled& row) { return row.filled() >= 2; };
  if (!most(rows, splits))
    return {0, static_cast<std::size_t>(std::ranges::count_if(rows, splits))};
  // Spaces are common inside names, commas and semicolons are not, and tabs are rarest.
  if (separator == kBlanks) return {1};
  const auto even = std::ranges::count_if(
      rows, [&](const Sampled& row) { return row.fields.size() == rows.back().fields.size(); });
  return {1, labelled ? 2U : 1U, separator == '\t' ? kSampleRows + 1 : even,
          rows.back().fields.size()};
}

}  // namespace

std::vector<Sampled> sample_rows(const TextFile& file, char separator) {
  std::vector<Sampled> rows;
  RowReader reader(file, 0, separator);
  Row row;
  try {
    for (std::int64_t line = 1; rows.size() < kSampleRows && reader.next(row);
         line = reader.lines() + 1) {
      if (!row.fields.empty()) {
        rows.push_back(
            {{row.fields.begin(), row.fields.end()}, line, reader.offset(), reader.lines()});
      } else if (row.comment.empty() && !rows.empty()) {
        rows.back().gap_after = true;
      }
    }
  } catch (const BadRow&) {
    return rows;  // The row is reported when its turn comes, if this separator is the right one.
  }
  return rows;
}

char detect_separator(const TextFile& file, bool of_edges) {
  char best = kBlanks;
  std::array<std::size_t, 4> best_score{};
  for (const char separator : {'\t', ';', ',', '|', kBlanks}) {
    const auto score = plausibility(sample_rows(file, separator), separator, of_edges);
    if (score > best_score) {
      best = separator;
      best_score = score;
    }
  }
  return best;
}

void refuse_row(const TextFile& file, const Sampled& row, std::string_view why) {
  throw Error(Code::bad_input, fmt::format("{}:{}: {}", file.name(), row.line, why));
}

}  // namespace rondo::graph::detail
