#pragma once
#include <rondo/partition/graph/shuffle/context.hpp>

namespace rondo::graph::detail {

/// Fills `result` with the row of each of `ids`, from the rank that `holders` names for it. `own`
/// has this rank's rows. Every rank calls it, once all have agreed that their arrays are sound.
Task<> look_up(Context& context, const RangeBook& holders, const Array& own,
               std::span<const std::int64_t> ids, const Array& result);

}  // namespace rondo::graph::detail
