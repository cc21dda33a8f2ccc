#include <rondo/tools/launcher/binding.hpp>

#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::detail {
namespace {

int count_cores(const std::vector<NumaDomain>& domains) {
  std::size_t cores = 0;
  for (const NumaDomain& domain : domains) cores += domain.size();
  return static_cast<int>(cores);
}

void split_into_threads(NumaDomain& domain) {
  NumaDomain threads;
  for (const Cpus& core : domain) {
    for (const int cpu : core) threads.push_back({cpu});
  }
  domain = std::move(threads);
}

/// Each rank in turn goes where that leaves it the most cores.
std::vector<std::size_t> ranks_by_domain(const std::vector<NumaDomain>& domains, int ranks) {
  std::vector<std::size_t> counts(domains.size());
  for (int rank = 0; rank < ranks; ++rank) {
    std::size_t best = 0;
    for (std::size_t i = 1; i < domains.size(); ++i) {
      if (domains[i].size() * (counts[best] + 1) > domains[best].size() * (counts[i] + 1)) best = i;
    }
    ++counts[best];
  }
  return counts;
}

}  // namespace

std::vector<Cpus> deal_cores(std::vector<NumaDomain> domains, int ranks) {
  if (ranks > count_cores(domains)) std::ranges::for_each(domains, split_into_threads);
  if (const int cpus = count_cores(domains); ranks > cpus) {
    throw Error(Code::invalid_argument,
                fmt::format("--bind needs a CPU for each of {} ranks, but this process may use {}; "
                            "start fewer ranks, or leave out --bind",
                            ranks, cpus));
  }
  const std::vector<std::size_t> counts = ranks_by_domain(domains, ranks);
  std::vector<Cpus> shares;
  for (std::size_t i = 0; i < domains.size(); ++i) {
    if (counts[i] == 0) continue;
    const std::size_t first = shares.size();
    shares.resize(first + counts[i]);
    for (std::size_t core = 0; core < domains[i].size(); ++core) {
      Cpus& share = shares[first + core * counts[i] / domains[i].size()];
      share.insert(share.end(), domains[i][core].begin(), domains[i][core].end());
    }
  }
  for (Cpus& share : shares) std::ranges::sort(share);
  return shares;
}

}  // namespace rondo::detail
