#include <rondo/partition/graph/formats/text/labels.hpp>
#include <rondo/partition/graph/formats/text/layout.hpp>

#include <algorithm>
#include <set>

namespace rondo::graph::detail {
namespace {

constexpr std::size_t kSampleRows = 128;
constexpr std::uint64_t kSampleBytes = 1 << 20;
/// How far down the words of a first row are looked for among the nodes.
constexpr std::int64_t kRecurrenceLines = 100'000;
constexpr std::string_view kDateShapes =
    "9999-99-99 9999/99/99 99-99-9999 99.99.9999 99/99/9999 9/99/9999 99/9/9999 9/9/9999 "
    "99/99/99 9/99/99 99/9/99 9/9/99 99:99 99:99:99";

using Rows = std::span<const Sampled>;
using std::ranges::all_of, std::ranges::any_of, std::ranges::count;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
std::size_t width_of(const Sampled& row) { return row.width; }
std::size_t extent_of(const Sampled& row) { return row.fields.size(); }
std::size_t filled(const Sampled& row) { return extent_of(row) - count(row.fields, ""); }

/// The most common measure. The earliest wins a tie.
std::size_t usual(Rows rows, std::size_t (*of)(const Sampled&)) {
  return of(*std::ranges::max_element(rows, {}, [&](auto& r) { return count(rows, of(r), of); }));
}

std::vector<Content> contents_of(Rows rows, std::size_t width) {
  std::vector<Content> contents(width);
  for (std::size_t column = 0; column < width; ++column) {
    Content& is = contents[column];
    std::string_view last_word;
    auto [integers, reals, dates, words] = std::array<int, 4>{};
    for (const Sampled& row : rows) {
      const std::string_view text = row.at(column);
      if (is_missing(text)) continue;
      std::string amount(text);  // Money and percentages are to be refused, not ignored.
      for (const std::string_view sign : {" €", "€", "£", "$", "%"}) {
        if (const auto at = amount.find(sign); at != std::string::npos)
          amount.erase(at, sign.size());
      }
      std::string shape(text.substr(0, text.find_first_of(" T")));
      std::ranges::replace_if(shape, is_digit, '9');
      int& kind = is_whole(text) ? integers : is_number(amount) ? reals : words;
      // One word over and over, such as "unknown", stands for numbers that are missing.
      if (&kind == &words && std::exchange(last_word, text) == text) continue;
      ++kind;
      dates += is_one_of(shape, kDateShapes) ? 1 : 0;
    }
    if (integers + reals > 0) is = integers > reals ? Content::integers : Content::reals;
    if (words > integers + reals) is = 2 * dates > words ? Content::dates : Content::words;
  }
  return contents;
}

/// A file's first rows, as one separator cuts them.
struct Sample {
  Sample(const TextFile& file, char cut_at, const TextOptions& options) : separator(cut_at) {
    RowReader reader(file, 0, separator, options.comments != false);
    // A bad row is reported when its turn comes, if this separator is the right one.
    for (Row row; rows.size() < kSampleRows && reader.try_next(row);) {
      if (row.width > kMostColumns) file.refuse(reader.lines(), "there are over 2^20 columns");
      Sampled kept{
          {{row.fields.begin(), row.fields.end()}, row.width}, reader.offset(), reader.lines()};
      kept.comment = row.comment;
      if (!row.fields.empty()) rows.push_back(kept);
      if (!row.comment.empty() && kept.end < kSampleBytes) comments.push_back(kept);
      if (row.fields.empty() && row.comment.empty() && !rows.empty()) rows.back().gap_after = true;
      if (kept.end > kSampleBytes && rows.size() >= 4) break;
    }
  }

  /// The later half, where titles are least likely.
  Rows tail() const { return Rows(rows).subspan(rows.size() / 2); }

  /// How much the rows look like a table. Earlier elements count most.
  std::array<std::ptrdiff_t, 5> score() const {
    if (std::ranges::none_of(rows, [](auto& row) { return row.width > 1; })) return {};
    const auto clean = [&](std::string_view field) {
      return separator == '\t' || field.find_first_of("\t;|,") == field.npos || field[0] == '{' ||
             is_number(field);
    };
    const auto in_tail = [&](auto test) { return std::ranges::count_if(tail(), test); };
    return {
        in_tail([&](auto& row) { return row.width > 1 && clean(row.at(0)) && clean(row.at(1)); }),
        count(rows, std::max(usual(tail(), width_of), 2UL), width_of),
        in_tail([](auto& row) { return is_number(row.at(0)) && is_number(row.at(1)); }),
        in_tail([&](auto& row) { return all_of(row.fields, clean); }), 1};
  }

  char separator;
  std::vector<Sampled> rows;
  std::vector<Sampled> comments;
};

/// Tells titles, the header and the table apart.
struct TableFinder {
  bool fits(const Sampled& row) const {
    return extent_of(row) <= width && row.width >= extent &&
           extent_of(row) >= std::min(extent, 2UL);
  }
  bool has_word_above_numbers(const Sampled& row) const {
    for (std::size_t i = 0; i < width; ++i) {
      if (is_numeric(contents[i]) && !is_missing(row.at(i)) && !is_number(row.at(i))) return true;
    }
    return false;
  }
  bool is_customary(const Columns& labels) const {
    if (any_of(labels, [&](auto& label) { return known.contains(folded(label)); })) return true;
    if (!spec.of_edges) return labels[0].empty() || any_of(labels, is_id_label);
    return labelled_ends(labels) ||
           (labels.size() > 2 && labels[0].empty() && is_numeric(contents[0]));
  }
  bool says_header(const Sampled& row) const {
    return fits(row) && (is_customary(row.fields) || has_word_above_numbers(row));
  }

  /// A title starts with a word. It is of another width than the table, or above a likelier header.
  bool is_title(Rows rows) const {
    const Sampled& row = rows[0];
    const auto wordless = [&](std::size_t i) {
      return is_number(row.at(i)) || is_missing(row.at(i));
    };
    if (wordless(0) && wordless(1) && (extent_of(row) < 3 || !row.at(0).empty())) return false;
    if (!fits(row)) return true;
    const auto next = std::ranges::find_if(rows.subspan(1), [&](auto& r) { return fits(r); });
    if (next == rows.end() || is_customary(row.fields) || !says_header(*next)) return false;
    return row.gap_after ||
           (says_header(row) && (is_customary(next->fields) || filled(*next) > filled(row)));
  }

  /// Something must speak for a header or for data, and nothing for the other.
  bool is_header(Rows rows) const {
    const Sampled& row = rows[0];
    // pandas numbers the columns that have no labels.
    const bool numbered =
        !spec.of_edges && row.at(1) == "0" && row.at(2) == "1" && row.at(3) == "2";
    const bool header = says_header(row) || (numbered && !is_number(row.at(0)));
    const bool values = any_of(row.fields, is_number) && !(header && is_customary(row.fields));
    const std::int64_t lines = header ? kSampleRows : kRecurrenceLines;
    if (header != (values || (spec.of_edges && names_nodes(rows, lines)))) return header;
    file.refuse(
        row.line,
        "cannot tell whether the row of " + excerpt(row.at(0)) + " is a header; pass " +
            (spec.of_edges
                 ? "--header or --no-header, add the header source, target, or see --separator"
                 : "--node-header or --no-node-header"));
  }

  /// Whether the first two fields are built like the ids below them, or one recurs as a node.
  bool names_nodes(Rows rows, std::int64_t lines) const {
    const auto alike = [&](std::size_t column) {
      const std::string_view name = rows[0].at(column);
      const std::string_view below = rows[rows.size() > 1 ? 1 : 0].at(column);
      const std::size_t stem = name.find_first_of("0123456789@/");
      return stem != name.npos && !is_number(below) && name != below &&
             below.find_first_of("0123456789@/") != below.npos &&
             (below.starts_with(name.substr(0, stem)) || name[stem] == '@' ||
              std::ranges::count_if(name, is_digit) > 2);
    };
    bool found = alike(0) && alike(1);
    RowReader reader(file, rows[0].end, sample.separator);
    for (Row later; !found && reader.lines() < lines && reader.try_next(later);) {
      if (std::ranges::equal(later.fields, rows[0].fields)) continue;  // A header, repeated.
      for (const std::string_view name : {later.at(0), later.at(1)}) {
        found |=
            (name == rows[0].at(0) || name == rows[0].at(1)) && !name.empty() && !is_number(name);
      }
    }
    return found;
  }

  /// A comment above the table is its header if it has customary labels, one for each column.
  bool find_in_comments(Layout& layout, std::int64_t above) const {
    for (Sampled row : sample.comments) {
      const std::string text = row.comment.substr(std::max(row.comment.find(": ") + 1, 1UL));
      for (const char separator : {sample.separator, ',', kBlanks}) {
        if (extent_of(row) != extent) row.fields = split_plainly(text, separator);
      }
      if (row.line > above) break;
      layout.doubtful |= labelled_ends(row.fields) == Ends{1, 0};
      if (extent_of(row) != extent) continue;
      if (row.width = width; is_customary(row.fields)) layout.top = row;
      layout.doubtful |= extent > 2 && is_attribute_label(row.at(0));
    }
    return layout.labelled();
  }

  Layout find() const {
    Layout layout{.separator = sample.separator};
    Rows rows = sample.rows;
    for (; rows.size() > 1 && is_title(rows); rows = rows.subspan(1)) layout.top = rows[0];
    const bool misfit = filled(layout.top) > 1 && !layout.top.gap_after;
    const Ends ends = labelled_ends(std::exchange(layout.top.fields, {})).value_or(Ends{0, 1});
    const bool told = spec.text.header == true;
    if (spec.text.header != false && !says_header(rows[0]) &&
        find_in_comments(layout, rows[0].line)) {
      layout.doubtful = false;
    } else if (told ? !misfit || says_header(rows[0]) : !spec.text.header && is_header(rows)) {
      if (layout.top = rows[0]; !fits(rows[0])) layout.top.fields.clear();
      layout.counted = count_in(rows);
      rows = rows.subspan(1);
    } else if (told || is_numeric(contents[0]) || layout.top.gap_after) {
      layout.doubtful |= misfit && (width > 2 || ends[0] > ends[1]);
      if (!spec.text.header) layout.counted = count_in(rows);
    } else {
      rows = sample.rows;  // What seemed titles could be rows with too few columns, or too many.
      layout.top = {};
    }
    layout.body.assign(rows.begin(), rows.end());
    if (rows.empty()) return layout;
    layout.contents =
        contents_of(rows, layout.labelled() ? layout.top.width : usual(rows, width_of));
    const std::size_t longest = extent_of(*std::ranges::max_element(rows, {}, extent_of));
    layout.least_width = std::clamp(longest, extent_of(layout.top), layout.contents.size());
    return layout;
  }

  /// The last of two or three numbers, if those before it could count the ids below, from 0 or 1.
  std::int64_t count_in(Rows rows) const {
    const Columns& sizes = rows[0].fields;
    if (rows.size() < 2 || sizes.size() / 2 != 1 || !all_of(sizes, is_whole)) return -1;
    std::set<std::int64_t> ids;
    for (auto& row : rows.subspan(1)) ids.insert({to_count(row.at(0)), to_count(row.at(1))});
    const std::int64_t nodes = std::max(to_count(sizes[0]), to_count(sizes[sizes.size() - 2]));
    return *ids.rbegin() + (*ids.begin() == 0 ? 1 : 0) <= nodes ? to_count(sizes.back()) : -1;
  }

  const TextFile& file;
  const TableSpec& spec;
  const Sample& sample;
  /// The labels that the user or a fellow shard has given.
  std::set<std::string> known;
  /// How wide the table is, with and without the empty fields at the ends of its rows.
  std::size_t width = usual(sample.tail(), width_of);
  std::size_t extent = usual(sample.tail(), extent_of);
  std::vector<Content> contents = contents_of(sample.tail(), width);
};

}  // namespace

Layout detect_layout(const TextFile& file, const TableSpec& spec, Columns known) {
  Sample best(file, spec.text.separator.value_or('\t'), spec.text);
  auto best_score = best.score();
  for (const char separator : std::string_view(spec.text.separator ? "" : ";| ,")) {
    Sample other(file, separator, spec.text);
    const auto score = other.score();
    if (score <= best_score) continue;
    best = std::move(other);
    best_score = score;
  }
  std::ranges::copy(spec.value_columns.value_or(Columns()), std::back_inserter(known));
  std::ranges::copy(spec.key_columns, std::back_inserter(known));
  std::set<std::string> labels;
  for (const std::string& label : known) {
    if (!is_number(label) && !folded(label).empty()) labels.insert(folded(label));
  }
  return best.rows.empty() ? Layout() : TableFinder{file, spec, best, labels}.find();
}

}  // namespace rondo::graph::detail
