#pragma once
#include <rondo/partition/dag/search/problem.hpp>

namespace rondo::dag::detail {

/// For when a search found no plan. Looks for the plans with the fewest parts and with the least
/// memory, and gives one that fits after all. Otherwise throws `Code::does_not_fit` with what they
/// need. As a second try takes these same steps, the advice always works. `is_proved` says that no
/// plan exists.
Assignment tightest_fit_or_throw(const Problem& problem, const SplitOptions& options,
                                 bool is_proved);

/// Such as "392 MiB" or "1.5 KiB", for people.
std::string readable_size(Bytes bytes);

}  // namespace rondo::dag::detail
