#pragma once
#include <rondo/partition/dag/error.hpp>
#include <rondo/partition/dag/plan.hpp>

namespace rondo::dag {

/// Cuts `graph` into parts that each fit a device and can run one after another. The same arguments
/// always give the same plan, and it has passed `check`. Any thread may call it.
///
/// Throws `Code::bad_input` for a malformed graph, `Code::invalid_argument` for wrong options,
/// and `Code::does_not_fit`, naming the operation that is too big or what would be enough.
Plan split(const Graph& graph, const SplitOptions& options);

/// Confirms, with none of the search's code, that each operation of a well-formed graph is placed
/// once, that no part reads from a later one, that each fits a device of its own, and that the
/// plan's sizes are right. Throws `Code::invalid_plan` with the first thing that is not so.
void check(const Graph& graph, const Plan& plan);

}  // namespace rondo::dag
