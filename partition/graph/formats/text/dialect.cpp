#include <rondo/partition/graph/formats/text/dialect.hpp>
#include <rondo/partition/graph/formats/text/labels.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

namespace rondo::graph::detail {
namespace {

using Places = std::vector<std::size_t>;
using enum Content;

/// The steps from a file's layout to its dialect.
struct Detection : Dialect {
  Places where(const auto& test) const {
    Places columns;
    for (std::size_t column = 0; column < contents.size(); ++column) {
      if (test(column)) columns.push_back(column);
    }
    return columns;
  }
  std::size_t distinct_in(const Places& columns) const {
    std::set<std::string_view> names;
    for (const Sampled& row : body) {
      for (const std::size_t column : columns) names.insert(row.at(column));
    }
    return names.size();
  }
  std::vector<double> numbers_in(std::size_t column) const {
    std::vector<double> numbers;
    for (const Sampled& row : body) numbers.push_back(to_real(row.at(column), '.').value_or(0));
    return numbers;
  }
  bool counts_rows(std::size_t column) const {
    const auto skips = [](double number, double next) { return next != number + 1; };
    const std::vector<double> numbers = numbers_in(column);
    return std::ranges::adjacent_find(numbers, skips) == numbers.end();
  }
  bool is_index(std::size_t i) const {
    return i == 0 && labelled() && is_index_label(top.at(0)) && contents[0] == integers &&
           (top.at(0).empty() || distinct_in({0}) == body.size());
  }
  bool may_name_nodes(std::size_t i) const {
    return (contents[i] == integers || contents[i] == words) && !is_attribute_label(top.at(i));
  }

  std::string in_words(const Places& columns) const {
    std::string text = columns.size() > 1 ? "columns" : "column";
    for (const std::size_t i : std::span(columns).first(std::min(columns.size(), 12UL))) {
      text += fmt::format("{} {}{}", i == columns[0] ? "" : ",", i + 1,
                          labelled() ? ' ' + excerpt(top.at(i)) : "");
    }
    return text + (columns.size() > 12 ? fmt::format(" and {} more", columns.size() - 12) : "");
  }
  [[noreturn]] void refuse(const std::string& why, const char* remedy) const {
    file.refuse(0,
                why + "; it has " + in_words(where([](auto) { return true; })) + "\n  " + remedy);
  }

  /// By its label, or else by a label's letters and digits, or else by its number.
  std::size_t chosen(const std::string& choice) {
    for (std::size_t i = 0; by_label.size() < top.fields.size() * 2; ++i) {
      by_label.insert({{top.fields[i], i}, {'\n' + folded(top.at(i)), i}});
    }
    for (const std::string& name : {choice, '\n' + folded(choice)}) {
      if (by_label.count(name) == 1) return by_label.find(name)->second;
    }
    if (const std::size_t i = to_count(choice) - 1; i < contents.size()) return i;
    refuse("there is no one column " + excerpt(choice), "choose columns that every file has");
  }

  /// Dates and years under "from" and "to" are no ends.
  Places ends_by_label() const {
    const auto ends = labelled_ends(top.fields);
    const auto named = [&](auto i) {
      const auto [low, high] = std::ranges::minmax(numbers_in(i));
      return contents[i] != dates && contents[i] != reals &&
             (low < 1800 || high > 2100 || contents.size() < 4 ||
              !is_one_of(folded(top.at(i)), "from to"));
    };
    if (!ends || (contents.size() > 2 && !std::ranges::all_of(*ends, named))) return {};
    return {ends->begin(), ends->end()};
  }

  /// `helped` says that the user has chosen one end.
  Places detect_ends(bool helped) const {
    if (Places ends = ends_by_label(); !ends.empty()) return ends;
    const Places left = where([&](auto i) { return may_name_nodes(i) && !is_index(i); });
    const Places used = where([&](auto i) { return contents[i] != nothing; });
    if (!labelled() && !doubtful && used.size() == 2) return used;
    if (left.size() == 2 && labelled() && point_backwards(top.at(left[0]), top.at(left[1]))) {
      return {left[1], left[0]};
    }
    const bool serial = folded(top.at(0)) == "id" && used.size() > 2 && counts_rows(0) && !helped;
    if (left.size() > 1 && !serial &&
        (labelled() ? left.size() == 2
                    : helped || (left[1] == used[1] && starts_with_ends(used)))) {
      return {left[0], left[1]};
    }
    refuse("cannot tell which columns are an edge's ends",
           "if a row is an edge, pass --src COLUMN --dst COLUMN; if a column is, --format 2xE; "
           "else see --separator");
  }

  /// Whether a table with no header is narrow and no adjacency matrix, and its first two columns
  /// are more like each other than like the third. Those of triples are not, nor times or indexes.
  bool starts_with_ends(const Places& used) const {
    if (doubtful || used.size() > 4) return false;
    const auto zero = [&](auto i) { return i < body.size() && to_real(body[i].at(i), '.') == 0; };
    if (body.size() == used.size() && std::ranges::all_of(used, zero)) return false;
    if (starts_with_clock(used)) return false;
    if (distinct_in({used[0], used[1]}) < distinct_in({used[0]}) + distinct_in({used[1]}))
      return true;
    const Content first = contents[used[0]];
    return first == contents[used[1]] && (first != words || contents[used[2]] != words);
  }

  /// Whether the first column rises, as times and indexes do, and the next two share another range.
  bool starts_with_clock(const Places& used) const {
    const auto gap = [&](std::size_t i) {
      const auto [low, high] = std::ranges::minmax(numbers_in(used[i]));
      const auto [next_low, next_high] = std::ranges::minmax(numbers_in(used[i + 1]));
      const double apart = std::max(std::abs(low - next_low), std::abs(high - next_high)) - 1;
      return apart / (std::max(high, next_high) - std::min(low, next_low) + 1);
    };
    if (contents[used[2]] != integers || distinct_in({used[0]}) == 1 || gap(1) > 0.25) return false;
    return (counts_rows(used[0]) && body.size() >= 16) ||
           (gap(0) > 0.6 && std::ranges::is_sorted(numbers_in(used[0])));
  }

  Places detect_id() const {
    if (contents.size() == 1 || spec.in_id_order) return {};
    if (!labelled() && may_name_nodes(0) && !doubtful) return {0};
    if (is_index(0) && contents.size() == 2) return {0};
    const std::size_t first = is_index(0) ? 1 : 0;
    Places found = where([&](auto i) { return is_id_label(top.at(i)); });
    if (found.empty() && is_key_label(top.at(first))) return {first};
    if (found.empty() && labelled()) {
      found = where([&](auto i) {
        return may_name_nodes(i) && !is_number(top.at(i)) && distinct_in({i}) == body.size();
      });
    }
    if (found.size() == 1) return found;
    refuse("cannot tell which column names the nodes",
           "pass --id COLUMN, or --id none if the rows are in id order");
  }

  void choose() {
    const auto& named = spec.key_columns;
    const std::size_t count = spec.of_edges ? 2 : 1;
    const std::size_t given = 2 - std::ranges::count(named, "");
    keys = given == count ? Places(count) : spec.of_edges ? detect_ends(given > 0) : detect_id();
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (!named[i].empty()) keys[i] = chosen(named[i]);
    }
    if (spec.of_edges && keys[0] == keys[1]) refuse("one column is both ends", "choose both");
  }

  /// Shards are matched by label. One that has none must be as wide, with its keys first.
  void follow(const Dialect& model) {
    const auto same = [&](std::size_t i) { return chosen(std::string(model.top.at(i))); };
    keys = model.keys;
    values = model.values;
    names_classes = model.names_classes;
    const bool told = !spec.key_columns[0].empty();
    if (labelled() && model.labelled() && top.fields != model.top.fields) {
      keys = !told && spec.of_edges ? ends_by_label() : Places();
      if (keys.empty()) std::ranges::transform(model.keys, std::back_inserter(keys), same);
      std::ranges::transform(values, values.begin(), same);
      return;
    }
    const bool leading =
        told || std::ranges::equal(keys, where([&](auto i) { return i < keys.size(); }));
    if (contents.size() != model.contents.size() ||
        (labelled() != model.labelled() && (labelled() || !leading))) {
      refuse("its columns do not match those of the first file", "give every file a header");
    }
  }

  /// One of `columns`, which hold words, gives the labels if no column of numbers does.
  void consider_words(const Places& columns) {
    const auto called_class = [&](const Places& some) {
      return std::ranges::any_of(some, [&](auto i) { return is_class_label(top.at(i)); });
    };
    if (values.empty() ? columns.size() > 1 : called_class(columns) && !called_class(values)) {
      refuse("cannot tell which column holds the labels", "pass --label-columns");
    }
    if (values.empty()) values = columns;
  }

  /// Gives the columns that are left out.
  Places choose_values(bool followed) {
    std::set<std::size_t> busy(keys.begin(), keys.end());
    for (const std::string& choice : spec.taken) busy.insert(chosen(choice));
    const auto free = [&](auto i) { return !busy.contains(i) && !is_index(i); };
    if (!followed && spec.value_columns) {
      for (const std::string& choice : *spec.value_columns) values.push_back(chosen(choice));
    } else if (!followed) {
      values = where([&](auto i) { return free(i) && is_numeric(contents[i]); });
      if (spec.may_name_classes) {
        consider_words(where([&](auto i) { return free(i) && contents[i] == words; }));
      }
    }
    if (!spec.of_edges && values.empty()) {
      refuse("no column holds numbers", "words are read only as labels");
    }
    names_classes |=
        !followed && spec.may_name_classes && values.size() == 1 && contents[values[0]] == words;
    busy.insert(values.begin(), values.end());
    unused = where([&](auto i) { return free(i) && contents[i] < dates && !spec.value_columns; });
    return where([&](auto i) { return !busy.contains(i); });
  }

  /// The mark that some value cannot be read without.
  char decimal_in_use() const {
    for (const Sampled& row : body) {
      for (const std::size_t column : values) {
        const bool with_point = to_real(row.at(column), '.').has_value();
        if (with_point != to_real(row.at(column), ',').has_value()) return with_point ? '.' : ',';
      }
    }
    return '\0';
  }

  void describe(const Places& ignored) {
    std::string& text = description = preamble.words;
    if (!body.empty()) {
      text += fmt::format("{}separated by {}, {}", text.empty() ? "" : ", ",
                          excerpt({&separator, 1}), labelled() ? "header" : "no header");
      if (top.line > 0)
        text += (labelled() ? " on line " : " after line ") + std::to_string(top.line);
    }
    if (keys.size() < 2)
      text += keys.empty() ? ", rows in id order" : ", ids from " + in_words(keys);
    if (keys.size() == 2 && !body.empty()) {
      text += ", edges from " + in_words({keys[0]}) + " to " + in_words({keys[1]});
    }
    if (!values.empty()) text += ", " + spec.values_are + " from " + in_words(values);
    if (names_classes) text += " as classes";
    if (decimal == ',') text += ", decimal commas";
    if (!ignored.empty()) text += ", " + in_words(ignored) + " ignored";
  }

  const TextFile& file;
  const TableSpec& spec;
  std::multimap<std::string, std::size_t> by_label;
};

}  // namespace

Dialect detect_dialect(const TextFile& file, const Preamble& preamble, const TableSpec& spec,
                       const Dialect& model) {
  Detection found{{{}, preamble}, file, spec};
  const bool follows = !model.contents.empty();
  if (preamble.format == Format::edges) {
    static_cast<Layout&>(found) = detect_layout(file, spec, model.top.fields);
    if (found.contents.empty()) return found;
    if (!follows) found.choose();
  } else {
    found.top = {{}, preamble.body_offset, preamble.line};
    found.least_width = spec.of_edges ? 2 + preamble.edge_values : preamble.node_values;
    found.contents.resize(found.least_width, integers);
    if (spec.of_edges) found.keys = {0, 1};
    const TableSpec bare{.text = {.header = false, .separator = spec.text.separator}};
    if (preamble.format == Format::two_rows)
      found.separator = detect_layout(file, bare, {}).separator;
  }
  if (follows) found.follow(model);
  const Places ignored = found.choose_values(follows);
  found.decimal = spec.text.decimal ? *spec.text.decimal : found.decimal_in_use();
  found.describe(ignored);
  return found;
}

}  // namespace rondo::graph::detail
