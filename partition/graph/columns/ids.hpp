#pragma once
// Loops over ids that take a vector of them at a time, with the best instructions of this
// processor.
#include <cstddef>
#include <cstdint>
#include <span>

namespace rondo::graph::detail {

/// The highest of `ids`, taken as unsigned so that a negative one is higher than any count.
std::uint64_t highest_of(std::span<const std::int64_t> ids);
/// How many of `ids` are from `begin` up to, but not including, `end`.
std::int64_t count_inside(std::span<const std::int64_t> ids, std::int64_t begin, std::int64_t end);
/// Copies the rows of `from` whose ids are those, in their order, which must fill `to` exactly. A
/// row is eight bytes, and need not be aligned.
void select_inside(std::span<const std::int64_t> ids, std::int64_t begin, std::int64_t end,
                   const std::byte* from, std::span<std::byte> to);

/// Ids from 0 to 2^32 - 1 as four bytes each, and back. The bytes need not be aligned.
void narrow_ids(std::span<const std::int64_t> ids, std::byte* to);
void widen_ids(std::span<const std::byte> from, std::int64_t* to);

}  // namespace rondo::graph::detail
