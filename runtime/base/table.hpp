#pragma once
#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

namespace rondo::detail {

inline std::string with_commas(std::uint64_t number) {
  std::string text = std::to_string(number);
  for (auto i = std::ssize(text) - 3; i > 0; i -= 3) text.insert(i, ",");
  return text;
}

/// Rows of cells, flush right.
inline std::string aligned(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      text += fmt::format("{:>{}}", row[i], widths[i] + (i > 0 ? 2 : 0));
    }
    text += '\n';
  }
  return text;
}

}  // namespace rondo::detail
