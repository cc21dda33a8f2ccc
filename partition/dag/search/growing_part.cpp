#include <rondo/partition/dag/search/growing_part.hpp>

#include <algorithm>
#include <numeric>

namespace rondo::dag::detail {

GrowingPart::GrowingPart(const Network& network)
    : network_(network),
      count_live_(network.graph.count_live),
      has_(network.size()),
      reads_(network.values.size()),
      inside_(count_live_ ? network.size() : 1) {}

std::vector<Measure> measure_parts(const Network& network, const Assignment& assignment) {
  std::vector<std::vector<int>> members(std::ranges::max(assignment) + 1);
  for (int step = 0; step < network.size(); ++step) members[assignment[step]].push_back(step);
  GrowingPart part(network);
  std::vector<Measure> measures;
  for (const std::vector<int>& steps : members) {
    for (const int step : steps) part.push(step);
    measures.push_back(part.measure());
    part.clear();
  }
  return measures;
}

Assignment without_gaps(std::vector<int> parts) {
  std::vector<int> number(std::ranges::max(parts) + 1);
  for (const int part : parts) number[part] = 1;
  std::exclusive_scan(number.begin(), number.end(), number.begin(), 0);
  for (int& part : parts) part = number[part];
  return parts;
}

}  // namespace rondo::dag::detail
