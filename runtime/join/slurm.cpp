#include <rondo/runtime/join/launcher_variables.hpp>
#include <rondo/runtime/join/slurm.hpp>
#include <rondo/runtime/net/socket.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <limits>

namespace rondo::detail {
namespace {

std::uint64_t slurm_number(const char* name) {
  require_beside("SLURM_STEP_NUM_TASKS", name);
  return env_number(name, std::numeric_limits<std::uint32_t>::max()).value_or(0);
}

/// Slurm's own steps, such as salloc's shell, have the last numbers of 32 bits. Some versions print
/// them signed.
bool is_special_step() {
  constexpr std::uint64_t kFirstSpecialStep = 0xFFFF'FFF0;
  return env_text("SLURM_STEP_ID").value_or("").starts_with('-') ||
         slurm_number("SLURM_STEP_ID") >= kFirstSpecialStep;
}

bool has_controlling_terminal() {
  const int terminal = ::open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (terminal >= 0) ::close(terminal);
  return terminal >= 0;
}

}  // namespace

bool in_slurm_step() {
  return env_has("SLURM_STEP_NUM_TASKS") && !is_special_step() && !in_slurm_shell();
}

bool in_slurm_shell() {
  // The tasks of a step that is started from such a shell inherit SLURM_PTY_PORT, but no terminal.
  if (!env_has("SLURM_PTY_PORT") || !has_controlling_terminal()) return false;
  // A script leaves its commands in the task's process group.
  return env_text("SLURM_TASK_PID") != std::to_string(::getpgrp());
}

void consult_slurm(Settings& settings) {
  if (!in_slurm_step() || env_text("SLURM_PROCID") != std::to_string(settings.rank) ||
      env_text("SLURM_STEP_NUM_TASKS") != std::to_string(settings.size)) {
    return;
  }
  const std::uint64_t job = slurm_number("SLURM_JOB_ID");
  const std::uint64_t step = slurm_number("SLURM_STEP_ID");
  settings.job = fmt::format("slurm {}.{}", job, step);
  settings.one_machine = env_text("SLURM_STEP_NUM_NODES") == "1";
  if (!settings.alone()) return;
  require_beside("SLURM_STEP_NUM_TASKS", "SLURM_STEP_NODELIST");
  // Jobs and steps that run at the same time have close numbers, and so get different ports.
  const auto port = static_cast<std::uint16_t>(20'000 + (job * 61 + step) % 9'000);
  const std::string host = first_slurm_host(env_text("SLURM_STEP_NODELIST").value_or(""));
  settings.rendezvous = to_text(Endpoint{host, port});
  // Task 0 may be on any node, and no variable tells the other tasks which.
  if (env_has("SLURMD_NODENAME") && env_has("SLURM_LOCALID")) {
    settings.holds_rendezvous =
        env_text("SLURMD_NODENAME") == host && env_text("SLURM_LOCALID") == "0";
  }
}

std::string first_slurm_host(std::string_view list) {
  std::string host;
  bool in_brackets = false;
  bool past_first_number = false;
  for (const char letter : list) {
    if (letter == '[' || letter == ']') {
      in_brackets = letter == '[';
      past_first_number = false;
    } else if (in_brackets && (letter == ',' || letter == '-')) {
      past_first_number = true;
    } else if (letter == ',') {
      break;
    } else if (!past_first_number) {
      host += letter;
    }
  }
  return host;
}

}  // namespace rondo::detail
