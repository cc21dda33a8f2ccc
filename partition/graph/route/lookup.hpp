#pragma once
#include <rondo/partition/graph/columns/rows.hpp>
#include <rondo/partition/graph/route/owner.hpp>

namespace rondo::graph::detail {

/// Answers `look_up` from `rows`, which are those of the ids from `first` on.
ChunkHandler row_server(Array rows, std::int64_t first);

/// Fills `result` with the row of each of `ids`, from the rank that `holders` names for it.
Task<> look_up(Owners& owners, const RangeBook& holders, std::span<const std::int64_t> ids,
               const Array& result);

}  // namespace rondo::graph::detail
