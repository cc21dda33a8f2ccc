#include <rondo/runtime/base/shared_library.hpp>
#include <rondo/runtime/error.hpp>
#include <rondo/runtime/net/fabric/library.hpp>

#include <dlfcn.h>
#include <sys/utsname.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <string>

namespace rondo::detail {
namespace {

/// Libraries that libfabric depends on take over these signals as they load, and would turn a
/// crash or a SIGTERM into a plain exit and a stray file.
class KeptSignals {
 public:
  KeptSignals() {
    for (std::size_t i = 0; i < kSignals.size(); ++i)
      ::sigaction(kSignals[i], nullptr, &before_[i]);
    // One that is sent meanwhile waits for the program's own handler.
    sigset_t held;
    ::sigemptyset(&held);
    ::sigaddset(&held, SIGINT);
    ::sigaddset(&held, SIGTERM);
    ::pthread_sigmask(SIG_BLOCK, &held, &mask_);
  }
  KeptSignals(const KeptSignals&) = delete;
  KeptSignals& operator=(const KeptSignals&) = delete;
  ~KeptSignals() {
    for (std::size_t i = 0; i < kSignals.size(); ++i)
      ::sigaction(kSignals[i], &before_[i], nullptr);
    ::pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
  }

 private:
  static constexpr std::array kSignals{SIGINT, SIGTERM, SIGSEGV, SIGABRT, SIGBUS, SIGILL};
  std::array<struct sigaction, kSignals.size()> before_{};
  sigset_t mask_{};
};

Libfabric load_libfabric() {
  // Or else EFA makes every fork abort.
  if (!pinning_survives_fork()) ::setenv("FI_EFA_FORK_SAFE", "1", 0);
  const KeptSignals kept;
  void* library = load_library("libfabric.so.1", RTLD_NOW | RTLD_LOCAL,
                               "the transport fabric needs libfabric (Debian: libfabric1)");
  const auto find = [library]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(::dlsym(library, name));
    if (function == nullptr) throw Error(Code::system, std::string("libfabric has no ") + name);
  };
  Libfabric functions{};
  find(functions.getinfo, "fi_getinfo");
  find(functions.dupinfo, "fi_dupinfo");
  find(functions.freeinfo, "fi_freeinfo");
  find(functions.fabric, "fi_fabric");
  find(functions.strerror, "fi_strerror");
  return functions;
}

}  // namespace

Libfabric& libfabric() {
  static Libfabric functions = load_libfabric();
  return functions;
}

bool pinning_survives_fork() {
  utsname system{};
  return ::uname(&system) == 0 && ::strverscmp(system.release, "5.13") >= 0;
}

void check_fabric(long result, const char* what) {
  if (result >= 0) return;
  throw Error(Code::system, std::string("libfabric cannot ") + what + ": " +
                                libfabric().strerror(static_cast<int>(-result)));
}

}  // namespace rondo::detail
