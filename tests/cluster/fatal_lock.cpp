#include "fatal_lock.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <csignal>
#include <cstdint>
#include <fstream>
#include <string>
#include <vector>

namespace {

struct Trap {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  int signal = 0;
};
thread_local Trap trap;

}  // namespace

/// Stands between libfabric and the C library.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] int pthread_spin_unlock(
    pthread_spinlock_t* lock) noexcept {
  static const auto real =
      reinterpret_cast<int (*)(pthread_spinlock_t*)>(::dlsym(RTLD_NEXT, "pthread_spin_unlock"));
  const auto address = reinterpret_cast<std::uintptr_t>(lock);
  if (address >= trap.begin && address < trap.end) ::raise(trap.signal);
  return real(lock);
}

void rondo::test::raise_inside_provider(int signal, unsigned choice) {
  std::vector<Trap> traps;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find("/dev/shm/") == std::string::npos || line.ends_with(".lock")) continue;
    traps.push_back({std::stoul(line, nullptr, 16),
                     std::stoul(line.substr(line.find('-') + 1), nullptr, 16), signal});
  }
  if (!traps.empty()) trap = traps[choice % traps.size()];
}
