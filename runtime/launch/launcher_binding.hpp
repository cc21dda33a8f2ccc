#pragma once
#include <vector>

// Which CPUs `rondo run --bind` gives each rank.

namespace rondo::detail {

/// Hardware threads, by the kernel's numbers, in rising order.
using Cpus = std::vector<int>;
/// The cores of one NUMA domain.
using NumaDomain = std::vector<Cpus>;

/// Those that this thread may run on.
Cpus allowed_cpus();
/// Confines this thread, and all that it starts, to `cpus`. False, with `errno` set, if it cannot.
bool confine_to(const Cpus& cpus);

/// This machine's cores, cut down to `allowed`. It loads hwloc, and throws if that is missing.
std::vector<NumaDomain> numa_domains(const Cpus& allowed);

/// Gives each rank whole cores of one domain. Domains get ranks in proportion to their cores, and
/// neighbouring ranks share a domain. If there are too few cores, it deals out their hardware
/// threads, and if too few of those, throws `Code::invalid_argument`.
std::vector<Cpus> deal_cores(std::vector<NumaDomain> domains, int ranks);

}  // namespace rondo::detail
