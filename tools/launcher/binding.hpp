#pragma once
#include <rondo/runtime/join/affinity.hpp>

#include <vector>

// Which CPUs `rondo run --bind` gives each rank.

namespace rondo::detail {

/// The cores of one NUMA domain.
using NumaDomain = std::vector<Cpus>;

/// This machine's cores, cut down to `allowed`. It loads hwloc, and throws if that is missing.
std::vector<NumaDomain> numa_domains(const Cpus& allowed);

/// Gives each rank whole cores of one domain. Domains get ranks in proportion to their cores, and
/// neighbouring ranks share a domain. If there are too few cores, it deals out their hardware
/// threads, and if too few of those, throws `Code::invalid_argument`.
std::vector<Cpus> deal_cores(std::vector<NumaDomain> domains, int ranks);

}  // namespace rondo::detail
