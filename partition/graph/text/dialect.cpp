#include <rondo/partition/graph/text/dialect.hpp>
#include <rondo/partition/graph/text/other_formats.hpp>
#include <rondo/partition/graph/text/spelling.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>

namespace rondo::graph::detail {
namespace {

constexpr std::size_t kSampleRows = 128;
/// How far down a header is looked for.
constexpr std::size_t kMostTitleRows = 16;
/// How far down a possible label is looked for among the nodes.
constexpr std::int64_t kRecurrenceLines = 100'000;

using Ends = std::array<std::size_t, 2>;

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
  std::size_t filled() const { return fields.size() - std::ranges::count(fields, ""); }
  bool starts_with_integers() const { return to_integer(at(0)) && to_integer(at(1)); }
  bool starts_with_no_number() const { return !is_number(at(0)) && !is_number(at(1)); }
};
using Sample = std::span<const Sampled>;

std::vector<Sampled> sample_rows(const File& file, char separator) {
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

template <class Test>
bool most(Sample rows, Test test) {
  return !rows.empty() && 2 * std::ranges::count_if(rows, test) >= std::ssize(rows);
}

// ---- The separator

/// How much the rows look like edges. More is better, and earlier elements count most.
std::array<std::size_t, 4> plausibility(Sample rows, char separator) {
  const bool certain = most(rows, [&](const Sampled& row) {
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

char detect_separator(const File& file) {
  char best = kBlanks;
  std::array<std::size_t, 4> best_score{};
  for (const char separator : {'\t', ';', ',', '|', kBlanks}) {
    const auto score = plausibility(sample_rows(file, separator), separator);
    if (score > best_score) {
      best = separator;
      best_score = score;
    }
  }
  return best;
}

std::string separator_in_words(char separator) {
  switch (separator) {
    case kBlanks: return "spaces";
    case '\t': return "tabs";
    case ',': return "commas";
    case ';': return "semicolons";
    default: return excerpt({&separator, 1});
  }
}

// ---- The header

/// A label's letters and digits in lower case, so that "Source ID" is "sourceid".
std::string folded(std::string_view label) {
  std::string word;
  for (const char c : label) {
    if (c >= 'A' && c <= 'Z') word += static_cast<char>(c - 'A' + 'a');
    if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || (c & 0x80) != 0) word += c;
  }
  return word;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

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
  HeaderSearch(const File& file, char separator, Sample rows)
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
    const std::size_t first = first_of_table();
    if (first < rows_.size() && only_titles_above(first) && labels_text(first)) return first;
    return std::nullopt;
  }

  /// The first row that could be a header or an edge.
  std::size_t first_of_table() const {
    const auto row = std::ranges::find_if(
        rows_, [](const Sampled& r) { return r.filled() >= 2 || !r.starts_with_no_number(); });
    return row - rows_.begin();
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

  const File& file_;
  char separator_;
  Sample rows_;
};

[[noreturn]] void refuse(const File& file, const Sampled& row, std::string_view why) {
  throw Error(Code::bad_input, fmt::format("{}:{}: {}", file.name(), row.line, why));
}

Ends ends_under(const Sampled& header, Sample body, char separator, const File& file) {
  if (body.empty()) return {0, 1};
  const std::size_t columns = body[0].fields.size();
  if (columns == header.fields.size() + 1 && body.size() > 1 && body[0].at(0) == "1" &&
      std::ranges::all_of(body, [number = 0](const Sampled& row) mutable {
        return row.at(0) == std::to_string(++number);
      })) {
    refuse(file, header,
           "the header is one label short, so column 1 may hold row numbers or nodes; "
           "label every column");
  }
  // Among spaces, a label of several words would shift the rest.
  if (separator == kBlanks && columns < header.fields.size()) return {0, 1};
  if (const auto ends = labelled_ends(header.fields)) return *ends;
  const bool indexed = is_one_of(header.at(0), {"", "Unnamed: 0"}) && header.fields.size() > 2;
  return indexed ? Ends{1, 2} : Ends{0, 1};
}

/// Refuses a first edge that shows the file to be something else than two columns of names.
void check_first_edge(const Sampled& row, const Dialect& dialect, const File& file) {
  const std::string_view source = row.at(dialect.ends[0]);
  const std::string_view destination = row.at(dialect.ends[1]);
  if (is_one_of(destination, {"->", "--", "=>", "-", ":"}) && source != "-" &&
      row.fields.size() > 2) {
    refuse(file, row,
           fmt::format("{} stands where the destination should; remove it", excerpt(destination)));
  }
  if (source == "-" && destination == "-") {
    refuse(file, row, "this looks like a row of units, not an edge; put # in front of it");
  }
  if (source.find_first_of("([") == 0 && source.find_first_of(")]") == std::string_view::npos) {
    refuse(file, row,
           fmt::format("{} starts with a bracket; write each edge as two plain columns",
                       excerpt(source)));
  }
}

std::string describe(const Dialect& dialect, const Sampled* header, std::size_t titles) {
  std::string text = "separated by " + separator_in_words(dialect.separator);
  if (titles > 0) text += fmt::format(", {} title row{} skipped", titles, titles > 1 ? "s" : "");
  text += header ? fmt::format(", header on line {}", header->line) : ", no header";
  const auto column = [&](std::size_t end) {
    const std::size_t number = dialect.ends[end];
    return fmt::format("column {}{}", number + 1, header ? " " + excerpt(header->at(number)) : "");
  };
  text += fmt::format(", edges from {} to {}", column(0), column(1));
  if (dialect.columns > 2) text += ", other columns ignored";
  return text;
}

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

Dialect detect_dialect(const File& file, const TextOptions& options) {
  refuse_other_formats(file);
  Dialect dialect{.separator = options.separator ? *options.separator : detect_separator(file)};
  const std::vector<Sampled> rows = sample_rows(file, dialect.separator);

  const HeaderSearch search(file, dialect.separator, rows);
  const std::size_t first = search.first_of_table();
  std::optional<std::size_t> header;
  if (!options.header) {
    header = search.find();
  } else if (*options.header && first < rows.size()) {
    header = first;
  }
  // With no header, a lone word is a title only if something sets it apart from the edges.
  const bool set_apart = first > 0 && first < rows.size() &&
                         (rows[first - 1].gap_after || rows[first - 1].at(0).starts_with("sep="));
  const std::size_t titles = header.value_or(set_apart ? first : 0);
  const std::size_t skipped = titles + (header ? 1 : 0);
  const Sample body = Sample(rows).subspan(skipped);

  if (skipped > 0) {
    dialect.body_offset = rows[skipped - 1].end_offset;
    dialect.lines_before_body = rows[skipped - 1].end_line;
  }
  if (header) {
    dialect.header = rows[*header].fields;
    dialect.ends = ends_under(rows[*header], body, dialect.separator, file);
  }
  if (!body.empty()) {
    dialect.columns = body[0].fields.size();
    check_first_edge(body[0], dialect, file);
  }
  dialect.description = describe(dialect, header ? &rows[*header] : nullptr, titles);
  return dialect;
}

}  // namespace rondo::graph::detail
