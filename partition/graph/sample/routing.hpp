#pragma once
#include <rondo/partition/graph/book.hpp>
#include <rondo/partition/graph/columns/format.hpp>

namespace rondo::graph::detail {

/// What is wanted of one part: some ids, and the row of each in the list that they came from.
struct Wanted {
  int part = 0;
  Numbers ids;
  Numbers rows;
};

/// A list of ids, merged by owner, with each id once. They are roughly sorted, as reading a big
/// array in order misses the processor's page tables far less.
struct Routing {
  Routing() = default;
  /// Looks for repeats only if there may be any.
  Routing(const RangeBook& book, std::span<const std::int64_t> ids, bool may_repeat);

  /// For each part that owns any.
  std::vector<Wanted> by_owner;
  /// Each row that was left out, and the earlier one that has its id.
  std::vector<std::pair<std::int64_t, std::int64_t>> repeats;
};

}  // namespace rondo::graph::detail
