#include <rondo/partition/graph/text/lookalikes.hpp>

#include <fmt/core.h>

namespace rondo::graph::detail {
namespace {

using Distinct = std::vector<std::string_view>;

Distinct distinct_in(Sample rows, std::size_t column) {
  Distinct seen;
  for (const Sampled& row : rows) {
    if (std::ranges::count(seen, row.at(column)) == 0) seen.push_back(row.at(column));
  }
  return seen;
}

bool overlap(const Distinct& some, const Distinct& others) {
  return std::ranges::find_first_of(some, others) != some.end();
}

/// A database's key, as in "id,user_id,item_id".
bool numbers_its_rows(const Sampled& header, Sample body) {
  if (body.size() < 2 || header.fields.size() < 3 || folded(header.at(0)) != "id") return false;
  std::uint64_t next = to_integer(body[0].at(0)).value_or(Integer()).magnitude;
  return std::ranges::all_of(
      body, [&](const Sampled& row) { return row.at(0) == std::to_string(next++); });
}

/// A knowledge graph: column 2 has a few words of its own, and column 3 has the nodes of column 1.
bool holds_triples(Sample body) {
  if (body[0].fields.size() < 3 || is_number(body[0].at(1))) return false;
  const Distinct first = distinct_in(body, 0);
  const Distinct second = distinct_in(body, 1);
  const Distinct third = distinct_in(body, 2);
  return second.size() < third.size() && overlap(first, third) && !overlap(first, second);
}

/// Why rows of numbers are no edges with features, or null.
const char* matrix_in_words(Sample body) {
  constexpr std::size_t kLeastColumns = 8;
  const std::size_t columns = body[0].fields.size();
  if (columns < kLeastColumns) return nullptr;
  const auto integers = [](const Sampled& row) {
    return std::ranges::all_of(row.fields, [](const auto& field) { return !!to_integer(field); });
  };
  if (body.size() == 2 && std::ranges::all_of(body, integers)) return "a 2 x E array";
  const auto starts_with_bits = [](const Sampled& row) {
    return row.starts_with_integers() && to_integer(row.at(0))->magnitude <= 1 &&
           to_integer(row.at(1))->magnitude <= 1;
  };
  const bool square = body.size() == std::min(columns, kSampleRows);
  return square && std::ranges::all_of(body, starts_with_bits) ? "an adjacency matrix" : nullptr;
}

}  // namespace

void refuse_lookalike_edges(const TextFile& file, const Sampled* header, Sample body) {
  if (header != nullptr) {
    if (!numbers_its_rows(*header, body)) return;
    refuse_row(file, *header,
               fmt::format("cannot tell whether column {} numbers the rows or holds sources; "
                           "choose the ends, as in --src 2 --dst 3",
                           excerpt(header->at(0))));
  }
  if (holds_triples(body)) {
    refuse_row(file, body[0],
               "these look like triples, with a relation in column 2; pass --dst 3, or --dst 2 if "
               "they are not");
  }
  if (const char* const matrix = matrix_in_words(body)) {
    refuse_row(file, body[0],
               fmt::format("this looks like {}; save it with an edge on each line, or pass --src 1 "
                           "if it has that",
                           matrix));
  }
}

void refuse_lookalike_nodes(const TextFile& file, Sample body) {
  const auto fraction = std::ranges::find_if(
      body, [](const Sampled& row) { return is_number(row.at(0)) && !to_integer(row.at(0)); });
  if (fraction == body.end() ||
      !most(body, [](const Sampled& row) { return is_number(row.at(0)); }))
    return;
  refuse_row(file, *fraction,
             fmt::format("cannot tell whether {} is an id or a value; pass --id none if the rows "
                         "are in id order, or else --id 1",
                         excerpt(fraction->at(0))));
}

}  // namespace rondo::graph::detail
