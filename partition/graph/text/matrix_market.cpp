#include <rondo/partition/graph/text/matrix_market.hpp>
#include <rondo/partition/graph/text/row_reader.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

namespace rondo::graph::detail {
namespace {

void take_banner(const std::vector<std::string>& words, MatrixHeader& header) {
  if (words.size() < 5 || words[1] != "matrix" || words[2] != "coordinate") {
    throw BadRow("expected \"matrix coordinate FIELD SYMMETRY\"; only a sparse matrix has edges");
  }
  const std::string& field = words[3];
  const std::string& symmetry = words[4];
  if (!is_one_of(field, {"pattern", "real", "double", "integer", "unsignedinteger", "complex"}) ||
      !is_one_of(symmetry, {"general", "symmetric", "skewsymmetric", "hermitian"})) {
    throw BadRow(fmt::format("Matrix Market has no {} matrix", excerpt(field + ' ' + symmetry)));
  }
  header.words = field + ' ' + symmetry;
  header.values = field == "pattern" ? 0 : field == "complex" ? 2 : 1;
  header.symmetric = symmetry != "general";
  if (symmetry == "skewsymmetric") header.mirror_signs = {-1, -1};
  if (symmetry == "hermitian") header.mirror_signs = {1, -1};
}

void take_sizes(const Row& row, MatrixHeader& header) {
  if (row.fields.size() != 3) throw BadRow("expected the numbers of rows, columns and entries");
  const auto size = [&](std::size_t column) {
    const std::optional<Integer> number = to_integer(row.fields[column]);
    if (!number || number->negative || number->magnitude >= std::uint64_t{1} << 58) {
      throw BadRow(fmt::format("no matrix has the size {}", excerpt(row.fields[column])));
    }
    return static_cast<std::int64_t>(number->magnitude);
  };
  header.extents = {size(0), size(1)};
  header.entries = size(2);
  if (header.symmetric && size(0) != size(1)) throw BadRow("a symmetric matrix must be square");
}

}  // namespace

std::optional<MatrixHeader> read_matrix_header(const TextFile& file) {
  const std::string head = file.head(1024);
  const std::size_t start = head.find_first_not_of("\xEF\xBB\xBF \t\r\n");
  if (start == std::string::npos || head[start] != '%') return std::nullopt;
  const std::string banner = head.substr(start, head.find_first_of("\r\n", start) - start);
  std::vector<std::string> words;
  for (const std::string_view word : split_plainly(banner, kBlanks)) words.push_back(folded(word));
  if (!words[0].starts_with("matrixmarket")) return std::nullopt;

  MatrixHeader header{.line = 1};
  try {
    take_banner(words, header);
    RowReader reader(file, 0, kBlanks);
    Row row;
    while (row.fields.empty()) {
      header.line = reader.lines() + 1;
      if (!reader.next(row)) throw BadRow("the file ends before it gives the matrix's size");
    }
    take_sizes(row, header);
    header.body_offset = reader.offset();
  } catch (const BadRow& bad) {
    throw Error(Code::bad_input, fmt::format("{}:{}: {}", file.name(), header.line, bad.what()));
  }
  return header;
}

}  // namespace rondo::graph::detail
