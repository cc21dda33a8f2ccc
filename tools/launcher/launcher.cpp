#include <rondo/tools/launcher/launcher.hpp>

#include <rondo/runtime/base/descriptor.hpp>
#include <rondo/runtime/error.hpp>
#include <rondo/tools/launcher/descendants.hpp>
#include <rondo/tools/launcher/keeper.hpp>
#include <rondo/tools/launcher/verdict.hpp>

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>

namespace rondo::detail {
namespace {

// A closed standard descriptor would be taken by one of our pipes, and a rank would inherit that.
void open_standard_descriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
      throw_errno("open /dev/null");
  }
}

sigset_t take_over_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
    struct sigaction inherited{};
    sigaction(signal, nullptr, &inherited);
    if (signal == SIGHUP && inherited.sa_handler == SIG_IGN) continue;  // Under nohup.
    sigaddset(&signals, signal);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    std::signal(signal, SIG_DFL);
  }
  std::signal(SIGPIPE, SIG_IGN);
  return signals;
}

// A shell goes on with its script after Ctrl-C unless the command itself died of it.
void die_of_interrupt() {
  sigset_t interrupt;
  sigemptyset(&interrupt);
  sigaddset(&interrupt, SIGINT);
  raise(SIGINT);
  sigprocmask(SIG_UNBLOCK, &interrupt, nullptr);
}

// Hands signals to the keeper until it ends, and returns how it did.
ExitStatus attend(pid_t keeper, int to_keeper, const sigset_t& signals) {
  bool ctrl_c = false;
  for (;;) {
    siginfo_t info{};
    if (sigwaitinfo(&signals, &info) < 0) continue;
    if (info.si_signo != SIGCHLD) {
      const bool typed = info.si_code == SI_KERNEL && info.si_signo != SIGHUP;
      const SignalNotice notice{.signal = info.si_signo, .already_told = typed ? getpgrp() : -1};
      ctrl_c = ctrl_c || (typed && notice.signal == SIGINT);
      // This fails only if the keeper has ended, and SIGCHLD is about to say so.
      [[maybe_unused]] const auto written = write(to_keeper, &notice, sizeof notice);
    } else if (int status = 0; waitpid(keeper, &status, WNOHANG) == keeper) {
      const ExitStatus ending = ExitStatus::from_wait_status(status);
      if (ctrl_c && ending.code == 128 + SIGINT) die_of_interrupt();
      return ending;
    }
  }
}

}  // namespace

int launch(const Job& job) {
  open_standard_descriptors();
  const sigset_t signals = take_over_signals();
  // Children from before an exec, such as a shell's `> >(tee log)`, are not ours to kill.
  const bool only_ours = !has_children();
  adopt_orphans();

  std::array<int, 2> line{};
  if (pipe2(line.data(), O_CLOEXEC) < 0) throw_errno("make a pipe");
  Descriptor keepers_end(line[0]);
  Descriptor own_end(line[1]);
  std::fflush(nullptr);
  const pid_t keeper = fork();
  if (keeper < 0) throw_errno("start a process");
  if (keeper == 0) {
    own_end = {};
    keep(job, keepers_end.release());
  }
  keepers_end = {};

  const ExitStatus ending = attend(keeper, own_end.get(), signals);
  own_end = {};
  if (ending.signal != 0) {
    if (only_ours) kill_descendants();
    std::fprintf(stderr, "rondo: the launcher %s\n", ending.describe().c_str());
  }
  return ending.code;
}

}  // namespace rondo::detail
