#include <rondo/runtime/host/sigterm.hpp>

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>

namespace rondo::detail {
namespace {

/// While one lives, a first SIGTERM does not end the process. The ranks of one process share the
/// handler.
class DeferredSigterm final : public Termination {
 public:
  /// Null if the program has its own use for the signal.
  static std::unique_ptr<Termination> make() {
    const std::scoped_lock lock(mutex_);
    if (handler() != SIG_DFL && handler() != &note) return nullptr;
    if (holders_ == 0) {
      bell_ = Descriptor(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "watch for SIGTERM").release();
      has_come_ = any_is_honoured_ = false;
      process_ = ::getpid();
      std::signal(SIGTERM, &note);
    }
    ++holders_;
    return std::unique_ptr<Termination>(new DeferredSigterm);
  }
  DeferredSigterm(const DeferredSigterm&) = delete;
  ~DeferredSigterm() override {
    const std::scoped_lock lock(mutex_);
    any_is_honoured_ |= is_honoured;
    if (--holders_ > 0) return;
    if (handler() == &note) std::signal(SIGTERM, SIG_DFL);
    ::close(bell_.exchange(-1));
    if (has_come_ && !any_is_honoured_) std::raise(SIGTERM);
  }

  bool is_requested() const noexcept override { return has_come_; }
  /// While one lives: a descriptor that is readable once the signal has come.
  static Descriptor bell() { return {::fcntl(bell_, F_DUPFD_CLOEXEC, 0), "watch for SIGTERM"}; }

 private:
  DeferredSigterm() = default;

  static sighandler_t handler() {
    struct sigaction present{};
    ::sigaction(SIGTERM, nullptr, &present);
    return present.sa_handler;
  }

  static void note(int signal) {
    // A child of `fork` has no rank to see to it.
    if (::getpid() == process_ && !has_come_.exchange(true)) {
      const int outer = errno;
      ::eventfd_write(bell_, 1);
      errno = outer;
      return;
    }
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }

  static inline std::mutex mutex_;
  static inline int holders_ = 0;
  static inline bool any_is_honoured_ = false;
  static inline std::atomic<bool> has_come_ = false;
  static inline std::atomic<pid_t> process_ = 0;
  static inline std::atomic<int> bell_ = -1;
};

}  // namespace

/// It may end on any thread, and after the rank.
class SigtermListener::Delay final : public Termination {
 public:
  Delay(std::shared_ptr<SigtermListener> owner, std::unique_ptr<Termination> signal)
      : owner_(std::move(owner)), signal_(std::move(signal)) {
    ++owner_->delays_;
  }
  Delay(const Delay&) = delete;
  ~Delay() override {
    signal_->is_honoured = is_honoured;
    if (!is_honoured && --owner_->delays_ == 0 && is_requested()) owner_->consider();
  }
  bool is_requested() const noexcept override { return signal_->is_requested(); }

 private:
  std::shared_ptr<SigtermListener> owner_;
  std::unique_ptr<Termination> signal_;
};

void SigtermListener::listen(Executor& executor, const Host::OnSigterm& action) {
  if (signal_) return;
  signal_ = DeferredSigterm::make();
  if (!signal_) return;
  action_ = action;
  bell_ = DeferredSigterm::bell();
  watch_ = executor.watch(bell_.get());
  watch_->wait(Executor::Event::readable,
               Callback::to<&SigtermListener::consider>(shared_from_this()));
}

std::unique_ptr<Termination> SigtermListener::defer() {
  std::unique_ptr<Termination> signal = DeferredSigterm::make();
  return signal ? std::make_unique<Delay>(shared_from_this(), std::move(signal)) : nullptr;
}

void SigtermListener::consider() {
  calls_->post([self = shared_from_this()] {
    const bool is_due = self->signal_ && self->signal_->is_requested() && self->delays_ == 0;
    if (is_due && self->action_) std::exchange(self->action_, nullptr)(*self->signal_);
  });
}

void SigtermListener::close() {
  watch_.reset();
  bell_ = {};
  signal_.reset();
}

}  // namespace rondo::detail
