#include <rondo/partition/graph/text/dialect.hpp>
#include <rondo/partition/graph/text/header.hpp>
#include <rondo/partition/graph/text/lookalikes.hpp>
#include <rondo/partition/graph/text/other_formats.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::graph::detail {
namespace {

std::string separator_in_words(char separator) {
  switch (separator) {
    case kBlanks: return "spaces";
    case '\t': return "tabs";
    case ',': return "commas";
    case ';': return "semicolons";
    default: return excerpt({&separator, 1});
  }
}

/// Whether a first column with this label numbers the rows.
bool is_index_label(std::string_view label) {
  return label.empty() || is_one_of(folded(label), {"unnamed0", "edgeid", "eid", "rowid"});
}

Ends ends_under(const Sampled& header, Sample body, char separator, const TextFile& file) {
  if (body.empty()) return {0, 1};
  const std::size_t columns = body[0].fields.size();
  if (columns == header.fields.size() + 1 && body.size() > 1 && body[0].at(0) == "1" &&
      std::ranges::all_of(body, [number = 0](const Sampled& row) mutable {
        return row.at(0) == std::to_string(++number);
      })) {
    refuse_row(file, header,
               "the header is one label short, so column 1 may hold row numbers or nodes; "
               "label every column");
  }
  // Among spaces, a label of several words would shift the rest.
  if (separator == kBlanks && columns < header.fields.size()) return {0, 1};
  if (const auto ends = labelled_ends(header.fields)) return *ends;
  const bool indexed = is_index_label(header.at(0)) && header.fields.size() > 2;
  return indexed ? Ends{1, 2} : Ends{0, 1};
}

/// Refuses a first edge that shows the file to be something else than two columns of names.
void check_first_edge(const Sampled& row, const Dialect& dialect, const TextFile& file) {
  const std::string_view source = row.at(dialect.keys[0]);
  const std::string_view destination = row.at(dialect.keys[1]);
  if (is_one_of(destination, {"->", "--", "=>", "-", ":"}) && source != "-" &&
      row.fields.size() > 2) {
    refuse_row(
        file, row,
        fmt::format("{} stands where the destination should; remove it", excerpt(destination)));
  }
  if (source == "-" && destination == "-") {
    refuse_row(file, row, "this looks like a row of units, not an edge; put # in front of it");
  }
  if (source.find_first_of("([") == 0 && source.find_first_of(")]") == std::string_view::npos) {
    refuse_row(file, row,
               fmt::format("{} starts with a bracket; write each edge as two plain columns",
                           excerpt(source)));
  }
}

/// The column with exactly this label, or else with the same letters and digits.
std::optional<std::size_t> column_labelled(const Columns& labels, const std::string& label) {
  auto found = std::ranges::find(labels, label);
  if (found == labels.end() && !folded(label).empty()) {
    found = std::ranges::find(labels, folded(label), folded);
  }
  return found == labels.end() ? std::nullopt : std::optional<std::size_t>(found - labels.begin());
}

/// The steps from a file's first rows to its dialect.
class Detection {
 public:
  Detection(const TextFile& file, const TableSpec& spec, const Dialect* model)
      : file_(file), spec_(spec), model_(model) {}

  Dialect run() {
    if (spec_.of_edges) dialect_.matrix = read_matrix_header(file_);
    if (dialect_.matrix) {
      take_matrix(*dialect_.matrix);
    } else {
      refuse_other_formats(file_, spec_.two_sided);
      find_body();
      choose_keys();
    }
    if (dialect_.columns > 0) choose_values();
    dialect_.decimal = spec_.text.decimal ? *spec_.text.decimal : decimal_in_use();
    describe();
    return std::move(dialect_);
  }

 private:
  void take_matrix(const MatrixHeader& matrix) {
    if (!spec_.key_columns[0].empty() || !spec_.key_columns[1].empty()) {
      refuse("a Matrix Market file's edges run from rows to columns, so none can be chosen");
    }
    dialect_.keys = {0, 1};
    dialect_.columns = 2 + matrix.values;
    dialect_.body_offset = matrix.body_offset;
    dialect_.lines_before_body = matrix.line;
  }

  void find_body() {
    const TextOptions& options = spec_.text;
    dialect_.separator =
        options.separator ? *options.separator : detect_separator(file_, spec_.of_edges);
    rows_ = sample_rows(file_, dialect_.separator);
    const std::size_t first = spec_.of_edges ? first_of_table(rows_) : first_of_node_table(rows_);
    const std::optional<std::size_t> header = find_header(first);
    // With no header, a lone word is a title only if something sets it apart from the table.
    const bool set_apart =
        first > 0 && first < rows_.size() &&
        (rows_[first - 1].gap_after || rows_[first - 1].at(0).starts_with("sep="));
    titles_ = header.value_or(set_apart ? first : 0);
    const std::size_t skipped = titles_ + (header ? 1 : 0);
    body_ = Sample(rows_).subspan(skipped);
    if (skipped > 0) {
      dialect_.body_offset = rows_[skipped - 1].end_offset;
      dialect_.lines_before_body = rows_[skipped - 1].end_line;
    }
    if (!body_.empty()) dialect_.columns = body_[0].fields.size();
    if (!header) return;
    header_ = &rows_[*header];
    dialect_.header = header_->fields;
    // Among spaces, a label of several words would shift the rest.
    if (dialect_.separator != kBlanks || dialect_.header.size() <= dialect_.columns) {
      labels_ = dialect_.header;
    }
  }

  std::optional<std::size_t> find_header(std::size_t first) const {
    if (first == rows_.size() || spec_.text.header == false) return std::nullopt;
    // A label that the user has named is sure to be in the header.
    Columns named = spec_.value_columns.value_or(Columns());
    named.insert(named.begin(), spec_.key_columns.begin(), spec_.key_columns.end());
    for (const std::string& label : named) {
      if (label.empty() || is_number(label)) continue;
      for (std::size_t i = first; i < std::min(rows_.size(), kMostTitleRows); ++i) {
        if (column_labelled(rows_[i].fields, label)) return i;
      }
    }
    if (spec_.text.header) return first;
    if (model_ != nullptr && rows_[first].fields == model_->header) return first;
    if (spec_.of_edges) return find_edge_header(file_, dialect_.separator, rows_);
    return labels_node_table(Sample(rows_).subspan(first)) ? std::optional(first) : std::nullopt;
  }

  std::size_t width() const { return std::max(dialect_.columns, labels_.size()); }

  std::optional<std::size_t> find_column(const std::string& choice) const {
    if (const auto column = column_labelled(labels_, choice)) return column;
    const std::optional<Integer> number = to_integer(choice);
    if (!number || number->negative || number->magnitude - 1 >= width()) return std::nullopt;
    return number->magnitude - 1;
  }

  std::size_t chosen(const std::string& choice) const {
    if (const auto column = find_column(choice)) return *column;
    std::string known;
    for (const std::string& label : labels_) known += ' ' + excerpt(label);
    refuse(fmt::format("there is no column {}; it has columns 1 to {}, {}{}", excerpt(choice),
                       width(), known.empty() ? "and no header" : "labelled",
                       known.substr(0, 500)));
  }

  void choose_keys() {
    auto& keys = dialect_.keys;
    if (spec_.of_edges) {
      const Ends ends =
          header_ ? ends_under(*header_, body_, dialect_.separator, file_) : Ends{0, 1};
      keys = {ends[0], ends[1]};
    } else if (model_ != nullptr ? !model_->keys.empty() : width() > 1 && !spec_.in_id_order) {
      keys = {labelled_id(labels_).value_or(0)};
    }
    if (body_.empty()) return;
    for (std::size_t key = 0; key < keys.size(); ++key) {
      if (!spec_.key_columns[key].empty()) keys[key] = chosen(spec_.key_columns[key]);
    }
    // Later shards follow the first, which has passed.
    const bool guessed = model_ == nullptr && (spec_.key_columns[0] + spec_.key_columns[1]).empty();
    if (!spec_.of_edges) {
      if (guessed && !keys.empty() && !header_) refuse_lookalike_nodes(file_, body_);
      return;
    }
    if (keys[0] == keys[1]) {
      refuse(
          fmt::format("column {} would be both source and destination; choose both", keys[0] + 1));
    }
    check_first_edge(body_[0], dialect_, file_);
    if (guessed && dialect_.uses_first_columns()) refuse_lookalike_edges(file_, header_, body_);
  }

  bool is_key(std::size_t column) const { return std::ranges::count(dialect_.keys, column) > 0; }

  /// Whether most of what is not missing in a column is numbers.
  bool holds_numbers(std::size_t column) const {
    int numbers = 0;
    int others = 0;
    for (const Sampled& row : body_) {
      if (!is_missing(row.at(column))) ++(is_value(row.at(column)) ? numbers : others);
    }
    return dialect_.matrix || numbers > others;
  }

  void choose_values() {
    auto& values = dialect_.values;
    if (spec_.value_columns) {
      for (const std::string& choice : *spec_.value_columns) values.push_back(chosen(choice));
    } else if (model_ != nullptr) {
      for (std::size_t i = 0; i < model_->values.size(); ++i) {
        const bool by_label = !labels_.empty() && !model_->value_labels.empty();
        values.push_back(by_label && model_->header != labels_ ? chosen(model_->value_labels[i])
                                                               : model_->values[i]);
        if (values.back() >= width() || is_key(values.back())) {
          refuse(
              fmt::format("column {} does not hold features, as it does in the first file; choose "
                          "the feature columns, or none",
                          values.back() + 1));
        }
      }
    } else {
      for (std::size_t column = 0; column < width(); ++column) {
        const bool index = column == 0 && !labels_.empty() && is_index_label(labels_[0]);
        const bool taken = std::ranges::any_of(
            spec_.taken, [&](const std::string& choice) { return find_column(choice) == column; });
        if (!is_key(column) && !index && !taken && holds_numbers(column)) values.push_back(column);
      }
    }
    if (!spec_.of_edges && values.empty()) {
      refuse("no column holds numbers, and features, labels and owners must be numbers");
    }
    for (const std::size_t column : values) {
      if (header_ && !labels_.empty()) dialect_.value_labels.emplace_back(header_->at(column));
    }
  }

  /// The mark that some value cannot be read without.
  char decimal_in_use() const {
    for (const Sampled& row : body_) {
      for (const std::size_t column : dialect_.values) {
        const bool with_point = to_real(row.at(column), '.').has_value();
        if (with_point != to_real(row.at(column), ',').has_value()) return with_point ? '.' : ',';
      }
    }
    return '\0';
  }

  std::string columns_in_words(const std::vector<std::size_t>& columns) const {
    constexpr std::size_t kMostListed = 6;
    const auto one = [&](std::size_t column) {
      return std::to_string(column + 1) +
             (labels_.empty() ? "" : ' ' + excerpt(header_->at(column)));
    };
    if (columns.size() > kMostListed) {
      return fmt::format("{} columns, {} to {}", columns.size(), one(columns[0]),
                         one(columns.back()));
    }
    std::string text = columns.size() > 1 ? "columns " : "column ";
    for (std::size_t i = 0; i < columns.size(); ++i) {
      text += (i == 0 ? "" : i + 1 < columns.size() ? ", " : " and ") + one(columns[i]);
    }
    return text;
  }

  void describe() {
    std::string& text = dialect_.description;
    const auto& keys = dialect_.keys;
    if (dialect_.matrix) {
      text = fmt::format("Matrix Market, {}{}", dialect_.matrix->words,
                         dialect_.matrix->symmetric ? ", so edges run both ways" : "");
    } else {
      text = "separated by " + separator_in_words(dialect_.separator);
      if (titles_ > 0)
        text += fmt::format(", {} title row{} skipped", titles_, titles_ > 1 ? "s" : "");
      text += header_ ? fmt::format(", header on line {}", header_->line) : ", no header";
      text += keys.empty()       ? ", rows in id order"
              : keys.size() == 1 ? ", ids from " + columns_in_words(keys)
                                 : fmt::format(", edges from {} to {}", columns_in_words({keys[0]}),
                                               columns_in_words({keys[1]}));
    }
    if (!dialect_.values.empty()) {
      text += fmt::format(", {} from {}", spec_.values_are, columns_in_words(dialect_.values));
    }
    if (dialect_.decimal == ',') text += ", decimal commas";
    std::vector<std::size_t> ignored;
    for (std::size_t column = 0; column < width(); ++column) {
      if (!is_key(column) && std::ranges::count(dialect_.values, column) == 0) {
        ignored.push_back(column);
      }
    }
    if (!ignored.empty()) text += fmt::format(", {} ignored", columns_in_words(ignored));
    if (file_.head(6) == "% sym ") text += "; KONECT calls it undirected, as --undirected makes it";
  }

  [[noreturn]] void refuse(const std::string& why) const {
    throw Error(Code::bad_input, fmt::format("{}: {}", file_.name(), why));
  }

  const TextFile& file_;
  const TableSpec& spec_;
  const Dialect* model_;
  Dialect dialect_;
  std::vector<Sampled> rows_;
  std::size_t titles_ = 0;
  const Sampled* header_ = nullptr;
  /// The header, if its labels line up with the columns.
  Columns labels_;
  Sample body_;
};

}  // namespace

Dialect detect_dialect(const TextFile& file, const TableSpec& spec, const Dialect* model) {
  return Detection(file, spec, model).run();
}

}  // namespace rondo::graph::detail
