#include <rondo/partition/graph/columns/column.hpp>
#include <rondo/partition/graph/columns/rows.hpp>
#include <rondo/partition/graph/store/survey.hpp>

#include <algorithm>
#include <queue>

namespace rondo::graph::detail {
namespace {

/// Leaves the distinct ids, of which the first `sorted` are so already.
void keep_distinct(Numbers& ids, std::size_t sorted) {
  const auto middle = ids.begin() + static_cast<std::ptrdiff_t>(sorted);
  std::sort(middle, ids.end());
  std::inplace_merge(ids.begin(), middle, ids.end());
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

template <class T>
bool row_before(const Array& one, std::int64_t row, const Array& other, std::int64_t other_row) {
  const auto row_of = [](const Array& array, std::int64_t index) {
    return elements<T>(array.bytes().subspan(index * array.row_bytes(), array.row_bytes()));
  };
  return std::ranges::lexicographical_compare(row_of(one, row), row_of(other, other_row));
}

}  // namespace

void count_edges(const Part& part, PartStatistics& sizes) {
  const bool by_source = part.by == End::source;
  for (const auto& [far_type, far] : part.node_types) {
    const NodeId begin = far.book.begin(part.index);
    const NodeId end = far.book.end(part.index);
    Numbers halo;
    std::size_t distinct = 0;
    for (const auto& [type, edges] : part.edge_types) {
      if (type.role != Role::message || (by_source ? type.destination : type.source) != far_type)
        continue;
      sizes.edges += edges.book.size(part.index);
      for (const NodeId node : by_source ? edges.destinations() : edges.sources()) {
        if (node >= begin && node < end) continue;
        ++sizes.cut_edges;
        halo.push_back(node);
        if (halo.size() < 2 * distinct + kBlockRows) continue;
        keep_distinct(halo, distinct);
        distinct = halo.size();
      }
    }
    keep_distinct(halo, distinct);
    sizes.halo_nodes += std::ssize(halo);
    for (const NodeId node : halo) ++sizes.halo_by_owner[far.book.owner(node)];
  }
}

std::optional<std::int64_t> training_nodes(const NodePart& nodes) {
  const auto found = nodes.arrays.find(std::string(kTrainMask));
  if (found == nodes.arrays.end()) return std::nullopt;
  const Array& mask = found->second;
  if (mask.row_bytes() != mask.type().bytes || !is_real(mask.type())) return std::nullopt;
  std::vector<double> marks(mask.rows());
  to_reals(format_of(mask), mask.bytes(), 0, marks);
  return std::ranges::count_if(marks, [](double mark) { return mark > 0; });
}

TableBook merge_names(int parts, const std::function<NodePart(int part)>& load) {
  std::vector<Array> names;
  for (int part = 0; part < parts; ++part) {
    const NodePart nodes = load(part);
    if (!nodes.names) return TableBook(nodes.book);
    // A copy, as a process may have fewer mappings than a store has parts.
    const Array& copy = names.emplace_back(allocate(format_of(*nodes.names), nodes.names->rows()));
    std::ranges::copy(nodes.names->bytes(), writable(copy).begin());
  }
  const DType::Kind kind = names[0].type().kind;
  const auto before = kind == DType::Kind::text      ? row_before<char32_t>
                      : kind == DType::Kind::integer ? row_before<std::int64_t>
                                                     : row_before<std::uint64_t>;
  Numbers next(parts);
  const auto is_later = [&](int one, int other) {
    return before(names[other], next[other], names[one], next[one]);
  };
  std::priority_queue<int, std::vector<int>, decltype(is_later)> waiting(is_later);
  for (int part = 0; part < parts; ++part) {
    if (names[part].rows() > 0) waiting.push(part);
  }
  std::vector<std::int32_t> owners;
  while (!waiting.empty()) {
    const int part = owners.emplace_back(waiting.top());
    waiting.pop();
    if (++next[part] < names[part].rows()) waiting.push(part);
  }
  return {std::move(owners), parts};
}

}  // namespace rondo::graph::detail
