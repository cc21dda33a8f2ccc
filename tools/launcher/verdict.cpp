#include <rondo/tools/launcher/verdict.hpp>

#include <fmt/core.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <set>
#include <utility>

namespace rondo::detail {

ExitStatus ExitStatus::from_wait_status(int status) {
  if (WIFSIGNALED(status)) return {.code = 128 + WTERMSIG(status), .signal = WTERMSIG(status)};
  return {.code = WEXITSTATUS(status)};
}

std::string ExitStatus::describe() const {
  if (lost_with_node >= 0)
    return fmt::format("was lost with the launcher of node {}", lost_with_node);
  if (was_evicted) return "was stuck, and was evicted by the others";
  if (has_left) return "has left the job on SIGTERM";
  const std::string cause = lost_rank < 0 ? "" : fmt::format(" after it lost rank {}", lost_rank);
  if (signal == 0) return fmt::format("exited with code {}{}", code, cause);
  return fmt::format("was killed by {} ({}){}", signal_name(signal), strsignal(signal), cause);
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
  ended_.emplace(rank, Failure{rank, ending, seen});
  if (ending.code == 0) return;
  const Failure* first = first_ ? &ended_.at(*first_) : nullptr;
  if (first == nullptr || (first->ending.code == 1 && first->ending.lost_rank < 0 &&
                           ending.code != 1 && seen - first->seen <= kRightAfter)) {
    first_ = rank;
  }
}

std::optional<JobVerdict::Failure> JobVerdict::first_failure() const {
  if (!first_) return std::nullopt;
  Failure failure = ended_.at(*first_);
  // Ranks on two sides of a cut network have lost each other, so the trail may be a circle.
  for (std::set passed{failure.rank};;) {
    const auto cause = ended_.find(failure.ending.lost_rank);
    if (cause == ended_.end() || cause->second.ending.code == 0) return failure;
    failure = cause->second;
    if (!passed.insert(failure.rank).second) return failure;
  }
}

bool JobVerdict::awaits_cause() const {
  const std::optional<Failure> failure = first_failure();
  return failure && failure->ending.lost_rank >= 0 && !ended_.contains(failure->ending.lost_rank);
}

std::vector<int> JobVerdict::later_failures() const {
  std::vector<int> ranks;
  const std::optional<Failure> first = first_failure();
  for (const auto& [rank, end] : ended_) {
    if (first && rank >= 0 && end.ending.code != 0 && rank != first->rank) ranks.push_back(rank);
  }
  return ranks;
}

}  // namespace rondo::detail
