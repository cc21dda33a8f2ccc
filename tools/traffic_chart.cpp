#include <rondo/tools/traffic_chart.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace rondo::tools {
namespace {

constexpr int kMostCells = 64;
constexpr int kSide = 640;
constexpr int kMargin = 90;

/// The parts of one row or column.
std::string label_of(const graph::RangeBook& cells, int cell) {
  if (cells.size(cell) == 1) return std::to_string(cells.begin(cell));
  return fmt::format("{}–{}", cells.begin(cell), cells.end(cell) - 1);
}

}  // namespace

std::string draw_traffic(const std::vector<graph::PartStatistics>& parts) {
  const int count = std::min(kMostCells, static_cast<int>(parts.size()));
  const auto cells = graph::RangeBook::even(std::ssize(parts), count);
  std::vector<std::vector<std::int64_t>> traffic(count, std::vector<std::int64_t>(count));
  std::int64_t most = 0;
  std::int64_t all = 0;
  for (int part = 0; part < cells.total(); ++part) {
    for (const auto& [owner, nodes] : parts[part].halo_by_owner) {
      most = std::max(most, traffic[cells.owner(part)][cells.owner(owner)] += nodes);
      all += nodes;
    }
  }

  std::string svg = fmt::format(
      R"svg(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {0}" font-family="sans-serif" font-size="12" text-anchor="middle">
<rect width="100%" height="100%" fill="white"/>
<text x="{1}" y="26" font-size="16">Traffic between parts: {2} halo nodes, and {3} in the darkest cell</text>
<text x="{1}" y="58">the part that owns the nodes</text>
<text transform="translate(16 {1}) rotate(-90)">the part that needs them</text>
)svg",
      kMargin + kSide + 20, kMargin + kSide / 2, all, most);
  const double step = static_cast<double>(kSide) / count;
  const auto middle = [&](int cell) { return kMargin + (cell + 0.5) * step; };
  const int labelled = (count - 1) / (count < cells.total() ? 8 : 32) + 1;
  for (int row = 0; row < count; ++row) {
    if (row % labelled == 0) {
      svg += fmt::format(
          R"(<text x="{0:.1f}" y="{1}">{2}</text><text x="{3}" y="{0:.1f}" dy="4" text-anchor="end">{2}</text>)"
          "\n",
          middle(row), kMargin - 8, label_of(cells, row), kMargin - 6);
    }
    for (int column = 0; column < count; ++column) {
      const std::int64_t nodes = traffic[row][column];
      const double shade = std::sqrt(static_cast<double>(nodes) / std::max<std::int64_t>(most, 1));
      svg += fmt::format(
          R"(<rect x="{0:.1f}" y="{1:.1f}" width="{2:.1f}" height="{2:.1f}" fill="#08519c" fill-opacity="{3:.2f}" stroke="#ddd">)"
          "<title>{4} needs {5} nodes of {6}</title></rect>\n",
          kMargin + column * step, kMargin + row * step, step, shade, label_of(cells, row), nodes,
          label_of(cells, column));
      if (count > 8 || nodes == 0) continue;
      svg += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" dy="4" fill="{}">{}</text>)"
                         "\n",
                         middle(column), middle(row), shade > 0.6 ? "white" : "black", nodes);
    }
  }
  return svg + "</svg>\n";
}

}  // namespace rondo::tools
