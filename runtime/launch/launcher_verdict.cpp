#include <rondo/runtime/launch/launcher_verdict.hpp>

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <utility>

namespace rondo::detail {

ExitStatus ExitStatus::from_wait_status(int status) {
  if (WIFSIGNALED(status)) return {.code = 128 + WTERMSIG(status), .signal = WTERMSIG(status)};
  return {.code = WEXITSTATUS(status)};
}

std::string ExitStatus::describe() const {
  if (lost_with_node >= 0)
    return fmt::format("was lost with the launcher of node {}", lost_with_node);
  if (signal == 0) return fmt::format("exited with code {}", code);
  return fmt::format("was killed by {} ({})", signal_name(signal), strsignal(signal));
}

std::string signal_name(int signal) {
  // sigabbrev_np would do, but the C libraries of conda-forge and of older clusters lack it.
  static constexpr auto kNames = std::to_array<std::pair<int, const char*>>({{SIGHUP, "HUP"},
                                                                             {SIGINT, "INT"},
                                                                             {SIGQUIT, "QUIT"},
                                                                             {SIGILL, "ILL"},
                                                                             {SIGTRAP, "TRAP"},
                                                                             {SIGABRT, "ABRT"},
                                                                             {SIGBUS, "BUS"},
                                                                             {SIGFPE, "FPE"},
                                                                             {SIGKILL, "KILL"},
                                                                             {SIGUSR1, "USR1"},
                                                                             {SIGSEGV, "SEGV"},
                                                                             {SIGUSR2, "USR2"},
                                                                             {SIGPIPE, "PIPE"},
                                                                             {SIGALRM, "ALRM"},
                                                                             {SIGTERM, "TERM"},
                                                                             {SIGXCPU, "XCPU"},
                                                                             {SIGXFSZ, "XFSZ"},
                                                                             {SIGSYS, "SYS"}});
  for (const auto& [number, name] : kNames) {
    if (number == signal) return fmt::format("SIG{}", name);
  }
  return fmt::format("signal {}", signal);
}

void JobVerdict::record(int rank, ExitStatus ending, Time seen) {
  if (ending.code == 0) return;
  const bool overtaken =
      first_ && first_->ending.code == 1 && ending.code != 1 && seen - first_->seen <= kRightAfter;
  if (first_) later_.push_back(overtaken ? first_->rank : rank);
  if (!first_ || overtaken) first_ = Failure{rank, ending, seen};
}

std::vector<int> JobVerdict::later_failures() const {
  std::vector<int> ranks = later_;
  std::sort(ranks.begin(), ranks.end());
  return ranks;
}

}  // namespace rondo::detail
