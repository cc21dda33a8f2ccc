#include <rondo/partition/graph/formats/text/preamble.hpp>
#include <rondo/partition/graph/formats/text/row_reader.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::graph::detail {
namespace {

void take_banner(const std::vector<std::string>& words, Preamble& matrix) {
  if (words.size() < 5 || words[1] != "matrix" || words[2] != "coordinate") {
    throw BadRow("expected \"matrix coordinate FIELD SYMMETRY\"; only a sparse matrix has edges");
  }
  const std::string& field = words[3];
  const std::string& symmetry = words[4];
  if (!is_one_of(field, "pattern real double integer unsignedinteger complex") ||
      !is_one_of(symmetry, "general symmetric skewsymmetric hermitian")) {
    throw BadRow(fmt::format("Matrix Market has no {} matrix", excerpt(field + ' ' + symmetry)));
  }
  matrix = {.format = Format::matrix_market,
            .edge_values = (field != "pattern" ? 1U : 0U) + (field == "complex" ? 1 : 0),
            .symmetric = symmetry != "general",
            .words = fmt::format("Matrix Market, {} {}", field, symmetry)};
  if (symmetry == "skewsymmetric") matrix.mirror_signs = {-1, -1};
  if (symmetry == "hermitian") matrix.mirror_signs = {1, -1};
}

/// SNAP writes "# Nodes: 6 Edges: 7". KONECT writes "% 7 6 6" under a line such as "% asym".
void take_comment(std::string_view comment, std::int64_t line, Preamble& preamble) {
  std::vector<std::string> words;
  for (const std::string& word : split_plainly(comment, kBlanks)) words.push_back(folded(word));
  if (words[0].starts_with("matrixmarket")) return take_banner(words, preamble);
  if (preamble.format != Format::edges || words.size() < 2) return;
  const bool snap = words.size() > 3 && words.end()[-4] == "nodes" && words.end()[-2] == "edges";
  if (snap || (line == 2 && preamble.words == "KONECT")) {
    preamble.edges = to_count(snap ? words.back() : words[1]);
  }
  if (line == 1 && comment[0] == '%' && is_one_of(words[1], "sym asym bip"))
    preamble.words = "KONECT";
}

/// Gives the number of edges.
std::int64_t take_matrix_sizes(const Row& row, Preamble& matrix) {
  if (matrix.words.empty()) throw BadRow("expected a %%MatrixMarket line, or else --format edges");
  matrix.nodes = {to_count(row.at(0)), to_count(row.at(1))};
  if (row.fields.size() != 3 ||
      std::min({matrix.nodes[0], matrix.nodes[1], to_count(row.at(2))}) < 0) {
    throw BadRow("expected the numbers of rows, columns and entries");
  }
  if (matrix.symmetric && matrix.nodes[0] != matrix.nodes[1]) {
    throw BadRow("a symmetric matrix must be square");
  }
  return to_count(row.at(2));
}

/// The three digits of the third field say whether nodes have sizes, nodes weights, and edges
/// weights. The fourth says how many weights a node has.
std::int64_t take_metis_sizes(const Row& row, Preamble& graph) {
  const std::int64_t nodes = to_count(row.at(0));
  const std::int64_t has = row.at(2).empty() ? 0 : to_count(row.at(2));
  const std::int64_t weights = row.at(3).empty() ? 0 : to_count(row.at(3));
  if (row.fields.size() > 4 || nodes < 1 || to_count(row.at(1)) < 0 || weights < 0 ||
      !is_one_of(std::to_string(has), "0 1 10 11 100 101 110 111") ||
      std::cmp_greater(weights, has / 10 % 10 * kMostColumns)) {
    throw BadRow("expected METIS's \"NODES EDGES [FMT [NCON]]\", or else --format edges");
  }
  graph.nodes = {nodes, nodes};
  graph.edge_values = has % 10;
  graph.node_values = has / 100 + has / 10 % 10 * std::max<std::int64_t>(weights, 1);
  graph.symmetric = true;
  graph.words = "METIS (else pass --format edges)";
  return 2 * to_count(row.at(1));  // Each is listed at both ends.
}

}  // namespace

Preamble read_preamble(const TextFile& file, Format format) {
  Preamble preamble{.format = format};
  if (format == Format::two_rows) return {.format = format, .words = "2 x E"};
  RowReader reader(file, 0, kBlanks);
  Row row;
  std::int64_t line = 1;
  try {
    for (; reader.try_next(row) && row.fields.empty(); line = reader.lines() + 1) {
      if (!row.comment.empty()) take_comment(row.comment, line, preamble);
    }
    if (preamble.format == Format::edges) return preamble;
    if (row.fields.empty()) throw BadRow("the file ends before it gives the graph's size");
    const auto take = preamble.format == Format::metis ? take_metis_sizes : take_matrix_sizes;
    preamble.edges = take(row, preamble);
  } catch (const BadRow& bad) {
    file.refuse(line, bad.what());
  }
  preamble.line = line;
  preamble.body_offset = reader.offset();
  return preamble;
}

}  // namespace rondo::graph::detail
