#include <rondo/runtime/host/driver.hpp>
#include <rondo/runtime/run.hpp>

#include <fmt/core.h>

#include <csignal>
#include <cstdio>
#include <mutex>

namespace rondo {
namespace detail {
namespace {

/// Prints a rank's waits on SIGQUIT, unless the program has its own use for that signal.
void report_waits_on_quit(IoContext& io, Driver& driver) {
  // Ranks on other threads of this process share the handler.
  static std::mutex mutex;
  static void (*ours)(int) = SIG_DFL;
  const std::scoped_lock lock(mutex);
  struct sigaction present{};
  ::sigaction(SIGQUIT, nullptr, &present);
  if (present.sa_handler != SIG_DFL && present.sa_handler != ours) return;
  io.on_signal(SIGQUIT, [&driver] {
    if (driver.is_done()) return;
    Engine& engine = driver.engine();
    const Loop::Entered entered(engine.loop);
    std::fputs(("rondo: waiting:\n" + describe_waits(engine)).c_str(), stderr);
  });
  ::sigaction(SIGQUIT, nullptr, &present);
  ours = present.sa_handler;
}

/// Gives the exit code, or throws the failure to report. Sets `who` once the rank has its number.
int drive(App app, const Settings& settings, std::string& who) {
  const std::unique_ptr<IoContext> io = IoContext::make();
  const auto driver =
      std::make_shared<Driver>(io->make_executor(), settings, Driver::PollPolicy::own_thread);
  report_waits_on_quit(*io, *driver);
  const std::exception_ptr terminated = std::make_exception_ptr(ended_by_sigterm());
  driver->on_sigterm([&rank = *driver, terminated](Termination& request) {
    request.is_honoured = rank.end_early(terminated);
  });
  std::exception_ptr failure;
  driver->start(std::move(app), [&](const std::exception_ptr& outcome) {
    failure = outcome;
    io->stop();  // The program may have left operations of its own on the executor.
  });
  io->run();
  if (const Engine& engine = driver->engine(); engine.numbered > 1 && engine.id >= 0) {
    who = fmt::format("rank {}: ", engine.id);
  }
  if (failure == terminated) return 128 + SIGTERM;  // Whoever sent the signal knows of it.
  if (failure) std::rethrow_exception(failure);
  return 0;
}

}  // namespace
}  // namespace detail

int run(App app, const Options& options) {
  std::string who;
  try {
    return detail::drive(std::move(app), detail::settle(options), who);
  } catch (...) {
    const Error error = detail::to_error(std::current_exception());
    std::fputs(fmt::format("rondo: {}{}\n", who, error.what()).c_str(), stderr);
    return error.operation() == detail::kLeftOnSigterm ? 128 + SIGTERM : 1;
  }
}

}  // namespace rondo
