#pragma once
#include <rondo/partition/dag/pipeline/wiring.hpp>

namespace rondo::dag::detail {

/// Throws `Code::invalid_argument`, naming the input, unless the model can take these.
void check_inputs(const Values& given, const StoredPlan& plan, const Wiring& wiring);
/// Adds the state that a sequence starts with, where none is given.
void add_first_state(Values& given, const Wiring& wiring);

}  // namespace rondo::dag::detail
