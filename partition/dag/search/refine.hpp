#pragma once
#include <rondo/partition/dag/search/problem.hpp>

namespace rondo::dag::detail {

/// Moves steps to earlier and later parts, and swaps them where a move alone would not fit, for as
/// long as that saves bytes or a part. A constant follows its readers, so it is duplicated whenever
/// that pays and fits. `assignment` must fit, and so does the result.
Assignment refine(const Problem& problem, const Assignment& assignment, Effort& effort);

}  // namespace rondo::dag::detail
