#include <rondo/runtime/base/environment.hpp>
#include <rondo/runtime/error.hpp>
#include <rondo/runtime/join/detection.hpp>
#include <rondo/runtime/join/pmix.hpp>
#include <rondo/runtime/net/socket.hpp>

#include <fmt/core.h>
#include <sys/socket.h>

#include <cstdlib>
#include <filesystem>
#include <limits>

namespace rondo::detail {
namespace {

bool env_has(const char* name) { return env_text(name).has_value(); }

/// Throws unless `needed` is set, as it must be where `present` is.
void require_beside(const char* present, const char* needed) {
  if (env_has(needed)) return;
  throw Error(Code::invalid_argument, fmt::format("{} is set, but {} is not", present, needed));
}

void take_rank_and_size(Settings& settings, const char* rank, const char* size) {
  require_beside(rank, size);
  require_beside(size, rank);
  settings.rank = static_cast<int>(env_number(rank, kLargestJob).value_or(0));
  settings.size = static_cast<int>(env_number(size, kLargestJob).value_or(0));
}

Endpoint master_endpoint() {
  require_beside("MASTER_ADDR", "MASTER_PORT");
  require_beside("MASTER_PORT", "MASTER_ADDR");
  std::string host = env_text("MASTER_ADDR").value_or("");
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return {host, static_cast<std::uint16_t>(env_number("MASTER_PORT", 65'535).value_or(0))};
}

void take_named_rendezvous(Settings& settings) {
  if (settings.alone()) settings.rendezvous = env_text("RONDO_RENDEZVOUS").value_or("");
}

/// Tells this run of torchrun from all others. Its id is "none" unless it has a rendezvous, but on
/// one machine there is one agent, with a folder of its own: FOLDER/attempt_N/RANK/error.json.
std::string torchrun_run(bool one_machine) {
  std::string run = "torchrun " + env_text("TORCHELASTIC_RUN_ID").value_or("");
  if (!one_machine) return run;
  const std::filesystem::path errors = env_text("TORCHELASTIC_ERROR_FILE").value_or("");
  return fmt::format("{} {} {}", run, env_text("TORCHELASTIC_RESTART_COUNT").value_or(""),
                     errors.parent_path().parent_path().string());
}

/// The same for MPICH, whose ranks on one machine each have a socket to one proxy.
std::string mpich_run() {
  const auto descriptor = env_number("PMI_FD", std::numeric_limits<int>::max());
  ucred proxy{};
  socklen_t size = sizeof proxy;
  if (!descriptor || env_text("MPI_LOCALNRANKS") != env_text("PMI_SIZE") ||
      ::getsockopt(static_cast<int>(*descriptor), SOL_SOCKET, SO_PEERCRED, &proxy, &size) != 0) {
    return "";
  }
  return fmt::format("mpich {}", proxy.pid);
}

void join_torchrun(Settings& settings, const char* mark) {
  if (!env_has("WORLD_SIZE")) require_beside(mark, "RANK");
  take_rank_and_size(settings, "RANK", "WORLD_SIZE");
  settings.one_machine = env_text("LOCAL_WORLD_SIZE") == env_text("WORLD_SIZE");
  if (settings.size == 1) return;
  settings.job = torchrun_run(settings.one_machine);
  take_named_rendezvous(settings);
  if (!settings.alone()) return;
  if (!env_has("MASTER_PORT")) require_beside(mark, "MASTER_ADDR");
  // The agent or torch.distributed holds MASTER_PORT. The next port is often the next job's, or is
  // one that the kernel hands out, so this one is far from both.
  Endpoint place = master_endpoint();
  settings.job += fmt::format(" {}", place.port);
  place.port = static_cast<std::uint16_t>(10'000 + (place.port + 1) % 10'000);
  settings.rendezvous = to_text(place);
}

std::uint64_t slurm_number(const char* name) {
  require_beside("SLURM_STEP_NUM_TASKS", name);
  return env_number(name, std::numeric_limits<std::uint32_t>::max()).value_or(0);
}

/// Not in a batch script, nor in salloc's shell, whose step has one of the last numbers there are.
bool in_slurm_step() {
  constexpr std::uint64_t kFirstSpecialStep = 0xFFFF'FFF0;
  return env_has("SLURM_STEP_NUM_TASKS") && slurm_number("SLURM_STEP_ID") < kFirstSpecialStep;
}

/// Adds what Slurm knows, if the tasks of its step are the ranks of this job.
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
}

/// For launchers that only set variables. False if none has.
bool take_plain_variables(Settings& settings) {
  if (env_has("RANK")) {
    take_rank_and_size(settings, "RANK", "WORLD_SIZE");
  } else if (env_has("PMI_RANK")) {
    take_rank_and_size(settings, "PMI_RANK", "PMI_SIZE");
    settings.job = mpich_run();
  } else if (in_slurm_step()) {
    take_rank_and_size(settings, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS");
  } else if (const bool indexed = env_has("JOB_COMPLETION_INDEX"); env_has("RONDO_SIZE")) {
    take_rank_and_size(settings, indexed ? "JOB_COMPLETION_INDEX" : "RONDO_RANK", "RONDO_SIZE");
  } else if (env_has("WORLD_SIZE")) {
    take_rank_and_size(settings, indexed ? "JOB_COMPLETION_INDEX" : "RANK", "WORLD_SIZE");
  } else {
    // A batch script may export an address for its steps, and also run a program by itself.
    if (env_has("RONDO_RENDEZVOUS") && !env_has("SLURM_JOB_ID")) {
      require_beside("RONDO_RENDEZVOUS", "RONDO_SIZE");
    }
    return false;
  }
  return true;
}

}  // namespace

// Every launcher's variables are inherited, so the order is that of the usual nestings, from the
// inside out.
void find_launcher(Settings& settings) {
  if (env_has("RONDO_RANK")) {
    take_rank_and_size(settings, "RONDO_RANK", "RONDO_SIZE");
    settings.launcher = env_text("RONDO_LAUNCHER").value_or("");
    return take_named_rendezvous(settings);
  }
  for (const char* mark : {"TORCHELASTIC_RUN_ID", "TORCHELASTIC_USE_AGENT_STORE"}) {
    if (env_has(mark)) return join_torchrun(settings, mark);
  }
  if (env_has("PMIX_RANK")) {
    require_beside("PMIX_RANK", "PMIX_NAMESPACE");
    return join_through_pmix(settings);
  }
  if (!take_plain_variables(settings) || settings.size == 1) return;
  take_named_rendezvous(settings);
  if (settings.alone() && (env_has("MASTER_ADDR") || env_has("MASTER_PORT"))) {
    settings.rendezvous = to_text(master_endpoint());
  }
  consult_slurm(settings);
}

void hide_other_launchers() {
  for (const char* name :
       {"TORCHELASTIC_RUN_ID", "TORCHELASTIC_USE_AGENT_STORE", "PMIX_RANK", "PMIX_NAMESPACE",
        "RANK", "WORLD_SIZE", "PMI_RANK", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    ::unsetenv(name);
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
