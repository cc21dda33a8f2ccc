#include <rondo/runtime/host/sigterm.hpp>

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>

namespace rondo::detail {
namespace {

class DeferredSigterm final : public Termination {
 public:
  /// Whether the signal is free, or already ours.
  static bool is_available() { return handler() == SIG_DFL || handler() == &note; }

  DeferredSigterm() {
    if (holders++ > 0) return;
    has_come = false;
    process = ::getpid();
    std::signal(SIGTERM, &note);
  }
  DeferredSigterm(const DeferredSigterm&) = delete;
  DeferredSigterm& operator=(const DeferredSigterm&) = delete;
  ~DeferredSigterm() override {
    const std::scoped_lock lock(mutex);
    if (--holders == 0 && handler() == &note) std::signal(SIGTERM, SIG_DFL);
    if (holders == 0 && has_come && !is_honoured) std::raise(SIGTERM);
  }

  bool is_requested() const noexcept override { return has_come; }

  static inline std::mutex mutex;

 private:
  static sighandler_t handler() {
    struct sigaction present{};
    ::sigaction(SIGTERM, nullptr, &present);
    return present.sa_handler;
  }

  static void note(int signal) {
    has_come = true;
    if (::getpid() == process) return;
    std::signal(signal, SIG_DFL);  // A child of `fork` has no rank to see to it.
    std::raise(signal);
  }

  static inline std::atomic<bool> has_come = false;
  static inline std::atomic<pid_t> process = 0;
  static inline int holders = 0;
};

}  // namespace

std::unique_ptr<Termination> defer_sigterm() {
  const std::scoped_lock lock(DeferredSigterm::mutex);
  return DeferredSigterm::is_available() ? std::make_unique<DeferredSigterm>() : nullptr;
}

}  // namespace rondo::detail
