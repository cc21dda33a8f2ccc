#include <rondo/partition/graph/text/header.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

namespace rondo::graph::detail {
namespace {

/// How far down a possible label is looked for among the nodes.
constexpr std::int64_t kRecurrenceLines = 100'000;

std::optional<std::size_t> column_called(std::span<const std::string> labels,
                                         std::initializer_list<std::string_view> words) {
  for (std::size_t column = 0; column < labels.size(); ++column) {
    const std::string label = folded(labels[column]);
    for (const std::string_view word : words) {
      const std::size_t at = label.find(word);
      if (at != std::string::npos && is_one_of(label.substr(0, at), {"", "id", "node"}) &&
          is_one_of(label.substr(at + word.size()),
                    {"", "id", "nid", "node", "nodeid", "vertex", "name"})) {
        return column;
      }
    }
  }
  return std::nullopt;
}

/// Finds out which of a file's first rows are not edges.
class HeaderSearch {
 public:
  HeaderSearch(const TextFile& file, char separator, Sample rows)
      : file_(file), separator_(separator), rows_(rows) {}

  /// The header's place in the sample, if there is one.
  std::optional<std::size_t> find() const {
    const std::size_t depth = std::min(rows_.size(), kMostTitleRows);
    for (std::size_t i = 0; i < depth; ++i) {
      if (labelled_ends(rows_[i].fields) && only_titles_above(i)) return i;
    }
    for (std::size_t i = 0; i < depth; ++i) {
      if (only_titles_above(i) && (labels_an_index(i) || labels_numbers(i))) return i;
    }
    const std::size_t first = first_of_table(rows_);
    if (first < rows_.size() && only_titles_above(first) && labels_text(first)) return first;
    return std::nullopt;
  }

 private:
  /// Whether no row above `header` could be an edge of the table under it.
  bool only_titles_above(std::size_t header) const {
    const bool integer_ids = most(rows_.subspan(header + 1), &Sampled::starts_with_integers);
    return std::ranges::all_of(rows_.first(header), [&](const Sampled& row) {
      if (row.starts_with_integers()) return false;
      return row.filled() < 2 || (row.starts_with_no_number() && integer_ids) ||
             (labelled_ends(rows_[header].fields) &&
              (row.gap_after || row.filled() != rows_[header].filled()));
    });
  }

  /// pandas and R write their row numbers first, under an empty label.
  bool labels_an_index(std::size_t i) const {
    return rows_[i].at(0).empty() && !rows_[i].at(1).empty() && !rows_[i].at(2).empty() &&
           i + 1 < rows_.size() && is_number(rows_[i + 1].at(0));
  }

  /// Whether the row has a word on top of a column of numbers.
  bool labels_numbers(std::size_t i) const {
    const Sampled& row = rows_[i];
    const Sample below = rows_.subspan(i + 1);
    if (below.empty() || row.filled() < 2 || !row.starts_with_no_number()) return false;
    for (std::size_t column = 0; column < row.fields.size(); ++column) {
      const auto numeric = [&](const Sampled& other) { return is_number(other.at(column)); };
      if (!row.at(column).empty() && !numeric(row) && numeric(below[0]) && most(below, numeric)) {
        return below[0].starts_with_integers() || !names_recur(row);
      }
    }
    return false;
  }

  /// Decides for a row of words that has no numbers under it.
  bool labels_text(std::size_t i) const {
    const Sampled& row = rows_[i];
    const Sampled& next = rows_[std::min(i + 1, rows_.size() - 1)];
    if (std::ranges::any_of(row.fields, is_number) || looks_like_an_id(row.at(0), next.at(0)) ||
        looks_like_an_id(row.at(1), next.at(1)) || names_recur(row)) {
      return false;
    }
    const std::string first = folded(row.at(0));
    const std::string second = folded(row.at(1));
    if (first.size() > 1 && first.ends_with('1') && second.ends_with('2')) return true;
    // Files laid out with spaces keep their labels in comments.
    if (separator_ == kBlanks || first.empty() || second.empty()) return false;
    throw Error(Code::bad_input,
                fmt::format("{}:{}: cannot tell whether {} and {} label the columns or are nodes; "
                            "pass --header or --no-header, or start the file with a header that "
                            "says source and target",
                            file_.name(), row.line, excerpt(row.at(0)), excerpt(row.at(1))));
  }

  /// Whether `text` is built like an id, such as "user_17" above "user_4", or an address.
  static bool looks_like_an_id(std::string_view text, std::string_view text_below) {
    constexpr std::string_view kDigits = "0123456789";
    const std::size_t digit = text.find_first_of(kDigits);
    if (text.find_first_of("@/") != std::string_view::npos) return true;
    return digit != std::string_view::npos &&
           (digit != text.find_last_of(kDigits) ||
            text.substr(0, digit) == text_below.substr(0, text_below.find_first_of(kDigits)));
  }

  /// Whether a later edge has one of the two nodes that `row` would have.
  bool names_recur(const Sampled& row) const {
    RowReader reader(file_, row.end_offset, separator_);
    Row later;
    try {
      while (reader.lines() < kRecurrenceLines && reader.next(later)) {
        if (later.fields.size() < 2) continue;
        if (std::ranges::equal(later.fields, row.fields)) continue;  // A header, repeated.
        for (const std::size_t end : {0, 1}) {
          if (is_one_of(later.fields[end], {row.at(0), row.at(1)})) return true;
        }
      }
    } catch (const BadRow&) {
      return false;  // The row is reported when its turn comes.
    }
    return false;
  }

  const TextFile& file_;
  char separator_;
  Sample rows_;
};

}  // namespace

std::optional<Ends> labelled_ends(std::span<const std::string> labels) {
  const auto pair = [&](std::initializer_list<std::string_view> sources,
                        std::initializer_list<std::string_view> destinations) {
    const auto source = column_called(labels, sources);
    const auto destination = column_called(labels, destinations);
    return source && destination ? std::optional(Ends{*source, *destination}) : std::nullopt;
  };
  if (const auto ends = pair({"source", "src", "origin", "startid"},
                             {"target", "tgt", "dst", "dest", "destination", "endid"})) {
    return ends;
  }
  if (const auto ends = pair({"from"}, {"to"})) return ends;
  if (const auto ends = pair({"subject"}, {"object"})) return ends;
  // Fields disagree on which way these two point, so the file's order decides.
  if (const auto ends = pair({"head"}, {"tail"})) {
    return Ends{std::ranges::min(*ends), std::ranges::max(*ends)};
  }
  return std::nullopt;
}

std::optional<std::size_t> labelled_id(std::span<const std::string> labels) {
  for (std::size_t column = 0; column < labels.size(); ++column) {
    if (is_one_of(folded(labels[column]), {"id", "nid", "node", "nodeid", "vertex", "vertexid"})) {
      return column;
    }
  }
  return std::nullopt;
}

std::size_t first_of_table(Sample rows) {
  const auto row = std::ranges::find_if(
      rows, [](const Sampled& r) { return r.filled() >= 2 || !r.starts_with_no_number(); });
  return row - rows.begin();
}

std::optional<std::size_t> find_edge_header(const TextFile& file, char separator, Sample rows) {
  return HeaderSearch(file, separator, rows).find();
}

std::size_t first_of_node_table(Sample rows) {
  const bool wide = most(rows, [](const Sampled& row) { return row.fields.size() >= 2; });
  const auto is_title = [&](std::size_t i) {
    if (std::ranges::any_of(rows[i].fields, is_number)) return false;
    if (!wide) return !is_number(rows[i + 1].at(0));
    // Words above a row that is words too, and labels the table, are a title however wide.
    const Sampled& next = rows[i + 1];
    return rows[i].fields.size() < 2 ||
           (std::ranges::none_of(next.fields, is_number) && next.filled() >= 2 &&
            (rows[i].gap_after || (labelled_id(next.fields) && !labelled_id(rows[i].fields))));
  };
  std::size_t first = 0;
  while (first + 1 < std::min(rows.size(), kMostTitleRows) && is_title(first)) ++first;
  return first;
}

bool labels_node_table(Sample rows) {
  const Sampled& row = rows.front();
  if (is_number(row.at(0))) return false;
  if (row.at(0).empty() || row.at(0) == "name" || labelled_id(row.fields)) return true;
  // A word above ids may be a stray name, unless the other columns are numbered as pandas does.
  bool numbered = true;
  for (std::size_t column = 1; column < row.fields.size(); ++column) {
    numbered = numbered && row.at(column) == std::to_string(column - 1);
  }
  for (std::size_t column = numbered ? 0 : 1; column < row.fields.size(); ++column) {
    const auto numeric = [&](const Sampled& other) { return is_value(other.at(column)); };
    if (!is_missing(row.at(column)) && !numeric(row) && most(rows.subspan(1), numeric)) return true;
  }
  return false;
}

}  // namespace rondo::graph::detail
