#include <rondo/runtime/host/sigterm.hpp>

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>

namespace rondo::detail {
namespace {

struct Sigterm {
  static sighandler_t handler() {
    struct sigaction present{};
    ::sigaction(SIGTERM, nullptr, &present);
    return present.sa_handler;
  }

  static void note(int signal) {
    // A child of `fork` has no rank to see to it.
    if (::getpid() == process && !has_come.exchange(true)) {
      const int outer = errno;
      ::eventfd_write(bell, 1);
      errno = outer;
      return;
    }
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }

  static inline std::mutex mutex;
  static inline int holders = 0;
  static inline bool is_honoured = false;
  static inline std::atomic<bool> has_come = false;
  static inline std::atomic<pid_t> process = 0;
  static inline std::atomic<int> bell = -1;
};

}  // namespace

std::unique_ptr<DeferredSigterm> DeferredSigterm::make() {
  const std::scoped_lock lock(Sigterm::mutex);
  if (Sigterm::handler() != SIG_DFL && Sigterm::handler() != &Sigterm::note) return nullptr;
  if (Sigterm::holders == 0) {
    Sigterm::bell =
        Descriptor(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "watch for SIGTERM").release();
    Sigterm::has_come = Sigterm::is_honoured = false;
    Sigterm::process = ::getpid();
    std::signal(SIGTERM, &Sigterm::note);
  }
  ++Sigterm::holders;
  return std::unique_ptr<DeferredSigterm>(new DeferredSigterm);
}

DeferredSigterm::~DeferredSigterm() {
  const std::scoped_lock lock(Sigterm::mutex);
  Sigterm::is_honoured |= is_honoured;
  if (--Sigterm::holders > 0) return;
  if (Sigterm::handler() == &Sigterm::note) std::signal(SIGTERM, SIG_DFL);
  ::close(Sigterm::bell.exchange(-1));
  if (Sigterm::has_come && !Sigterm::is_honoured) std::raise(SIGTERM);
}

bool DeferredSigterm::is_requested() const noexcept { return Sigterm::has_come; }

Descriptor DeferredSigterm::bell() const {
  return {::fcntl(Sigterm::bell, F_DUPFD_CLOEXEC, 0), "watch for SIGTERM"};
}

}  // namespace rondo::detail
