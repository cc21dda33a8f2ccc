#include <rondo/runtime/detail/driver.hpp>
#include <rondo/runtime/run.hpp>

#include <fmt/core.h>
#include <asio/io_context.hpp>
#include <asio/signal_set.hpp>

#include <csignal>
#include <cstdio>
#include <mutex>

namespace rondo {
namespace detail {
namespace {

/// Prints a rank's waits on SIGQUIT, unless the program has its own use for that signal.
class QuitReporter {
 public:
  QuitReporter(asio::io_context& io, Engine& engine) : signals_(io), engine_(engine) {
    const std::scoped_lock lock(mutex_);
    struct sigaction present{};
    ::sigaction(SIGQUIT, nullptr, &present);
    if (present.sa_handler != SIG_DFL && present.sa_handler != ours_) return;
    signals_.add(SIGQUIT);
    ::sigaction(SIGQUIT, nullptr, &present);
    ours_ = present.sa_handler;
    wait();
  }

 private:
  void wait() {
    signals_.async_wait([this](asio::error_code cancelled, int /*signal*/) {
      if (cancelled || engine_.done()) return;
      const Loop::Entered entered(engine_.loop);
      std::fputs(("rondo: waiting:\n" + engine_.describe_waits()).c_str(), stderr);
      wait();
    });
  }

  // Ranks on other threads of this process share the handler.
  static inline std::mutex mutex_;
  static inline void (*ours_)(int) = SIG_DFL;
  asio::signal_set signals_;
  Engine& engine_;
};

void drive(App app, const Settings& settings) {
  asio::io_context io(1);
  const auto driver =
      std::make_shared<Driver>(io.get_executor(), settings, Driver::Manners::own_thread);
  QuitReporter reporter(io, driver->engine());
  std::exception_ptr failure;
  driver->start(std::move(app), [&](const std::exception_ptr& outcome) {
    failure = outcome;
    io.stop();  // The program may have left operations of its own on the executor.
  });
  io.run();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace
}  // namespace detail

int run(App app, const Options& options) {
  std::string who;
  try {
    const detail::Settings settings = detail::settle(options);
    if (settings.size > 1) who = fmt::format("rank {}: ", settings.rank);
    detail::drive(std::move(app), settings);
    return 0;
  } catch (...) {
    const Error error = detail::to_error(std::current_exception());
    std::fputs(fmt::format("rondo: {}{}\n", who, error.what()).c_str(), stderr);
    return 1;
  }
}

}  // namespace rondo
