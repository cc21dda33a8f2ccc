#pragma once
// The ways of a node's or an edge's rows into a sample, whose arrays are `outputs`.
#include <rondo/partition/graph/sample/catalog.hpp>
#include <rondo/partition/graph/sample/routing.hpp>

namespace rondo::graph::detail {

/// From a part that this rank has.
void copy_own_rows(const RowSet& set, const Wanted& wanted, std::span<const Array> outputs);

/// For another rank: the rows of those ids, one array after another.
ByteVector pack_rows(const RowSet& set, int part, std::span<const std::int64_t> ids);
void unpack_rows(ByteView packed, std::span<const std::int64_t> rows,
                 std::span<const Array> outputs);

/// From the rows that have the same ids.
void copy_repeats(const Routing& routing, std::span<const Array> outputs);

}  // namespace rondo::graph::detail
