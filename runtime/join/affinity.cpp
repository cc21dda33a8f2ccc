#include <rondo/runtime/error.hpp>
#include <rondo/runtime/join/affinity.hpp>

#include <sched.h>

#include <array>

namespace rondo::detail {
namespace {

/// One cpu_set_t holds only 1,024.
using WideCpuSet = std::array<cpu_set_t, 16>;

}  // namespace

Cpus allowed_cpus() {
  WideCpuSet set{};
  if (sched_getaffinity(0, sizeof set, set.data()) != 0) throw_errno("read the CPU affinity");
  Cpus cpus;
  for (int cpu = 0; cpu < std::ssize(set) * CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof set, set.data())) cpus.push_back(cpu);
  }
  return cpus;
}

bool confine_to(const Cpus& cpus) {
  WideCpuSet set{};
  for (const int cpu : cpus) CPU_SET_S(cpu, sizeof set, set.data());
  return sched_setaffinity(0, sizeof set, set.data()) == 0;
}

}  // namespace rondo::detail
