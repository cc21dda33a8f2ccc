#include <rondo/partition/dag/plan.hpp>

#include <algorithm>

namespace rondo::dag {

std::uint64_t Plan::cost() const noexcept {
  if (options.objective == Objective::bytes) return communication;
  std::uint64_t busiest = 0;
  for (const Part& part : parts) busiest = std::max(busiest, part.work);
  return busiest;
}

double Plan::gap() const noexcept {
  const std::uint64_t own = cost();
  return own == 0 ? 0 : static_cast<double>(own - lower_bound) / static_cast<double>(own);
}

}  // namespace rondo::dag
