#include <rondo/runtime/join/detection.hpp>
#include <rondo/runtime/join/launcher_variables.hpp>
#include <rondo/runtime/join/pmix.hpp>
#include <rondo/runtime/join/slurm.hpp>
#include <rondo/runtime/net/socket.hpp>
#include <rondo/runtime/task/log.hpp>

#include <fmt/core.h>
#include <sys/socket.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <limits>

namespace rondo::detail {
namespace {

struct RankAndSize {
  const char* rank;
  const char* size;
};

/// Launchers that give a rank and a size, but no place to meet: MPICH and others with PMI, Open MPI
/// without PMIx, MVAPICH's mpirun_rsh, and Flux.
constexpr std::array<RankAndSize, 4> kMpiLaunchers{
    {{"PMI_RANK", "PMI_SIZE"},
     {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
     {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
     {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"}}};

/// Launchers that give a rank but no size: `mpiexec -pmi-port`, and Cray's PALS and aprun.
constexpr std::array kRankOnlyLaunchers{"PMI_ID", "PALS_RANKID", "ALPS_APP_PE"};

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

/// Hydra is the launcher of MPICH and of Intel MPI.
bool under_hydra() { return env_has("MPI_LOCALNRANKS"); }

/// Hydra's ranks on one machine each have a socket to one proxy, whose process id tells this run
/// from all others. False if they are not all here, or that socket is gone.
bool consult_hydra(Settings& settings) {
  if (env_text("PMI_RANK") != std::to_string(settings.rank) ||
      env_text("PMI_SIZE") != std::to_string(settings.size) ||
      env_text("MPI_LOCALNRANKS") != env_text("PMI_SIZE")) {
    return false;
  }
  const auto descriptor = env_number("PMI_FD", std::numeric_limits<int>::max());
  ucred proxy{};
  socklen_t size = sizeof proxy;
  if (!descriptor ||
      ::getsockopt(static_cast<int>(*descriptor), SOL_SOCKET, SO_PEERCRED, &proxy, &size) != 0 ||
      proxy.pid == 0) {
    return false;
  }
  settings.job = fmt::format("mpich {}", proxy.pid);
  settings.one_machine = true;
  const auto port = static_cast<std::uint16_t>(20'000 + proxy.pid % 9'000);
  if (settings.alone()) settings.rendezvous = to_text(Endpoint{"127.0.0.1", port});
  return true;
}

/// srun's PMIx is not for a command in its shell, nor for the ranks of a Hydra proxy that it has
/// started. They would all be taken for the task whose variables they have inherited.
bool under_pmix() {
  if (!env_has("PMIX_RANK")) return false;
  require_beside("PMIX_RANK", "PMIX_NAMESPACE");
  const bool is_slurms = env_text("PMIX_NAMESPACE").value_or("").starts_with("slurm.pmix.");
  return !is_slurms || !(under_hydra() || in_slurm_shell());
}

/// Null if none of `kMpiLaunchers` has started this process.
const RankAndSize* mpi_launcher() {
  // Nor is srun's PMI-2, which sets PMI_JOBID, for a command in its shell.
  const bool ignores_pmi = env_has("PMI_JOBID") && !under_hydra() && in_slurm_shell();
  for (const RankAndSize& names : kMpiLaunchers) {
    if (ignores_pmi && std::string_view(names.rank) == "PMI_RANK") continue;
    if (env_has(names.rank)) return &names;
  }
  return nullptr;
}

void refuse_rank_only_launchers() {
  for (const char* rank : kRankOnlyLaunchers) {
    if (!env_has(rank)) continue;
    throw Error(Code::invalid_argument,
                fmt::format("the launcher sets {}, but does not give the job's size; {}set "
                            "RONDO_RANK, RONDO_SIZE and RONDO_RENDEZVOUS",
                            rank, env_has("PMI_PORT") ? "leave out mpiexec's -pmi-port, or " : ""));
  }
}

/// Throws if `winner` makes this a job of one, though the variable `size` speaks of more. The
/// winner may well be inherited from an outer launcher.
void refuse_hidden_ranks(const Settings& settings, const char* winner, const char* size) {
  if (settings.size != 1 || env_number(size, kLargestJob).value_or(1) <= 1) return;
  throw Error(Code::invalid_argument,
              fmt::format("{0} makes this a job of one, but {1} is {2}; unset {0} for one job of "
                          "{2}, or {1} for separate jobs",
                          winner, size, env_text(size).value_or("")));
}

void refuse_hidden_mpi_ranks(const Settings& settings, const char* winner) {
  if (const RankAndSize* names = mpi_launcher()) refuse_hidden_ranks(settings, winner, names->size);
  refuse_hidden_ranks(settings, winner, "MPI_LOCALNRANKS");  // All that -pmi-port tells.
}

/// For launchers that only set variables. False if none has.
bool take_plain_variables(Settings& settings) {
  // `rondo run` sets RANK too, and any launcher that shows beside it is inside it.
  const bool is_outer = env_has("RONDO_LAUNCHER") && (mpi_launcher() != nullptr || in_slurm_step());
  if (env_has("RANK") && !is_outer) {
    take_rank_and_size(settings, "RANK", "WORLD_SIZE");
    refuse_hidden_mpi_ranks(settings, "RANK");
    if (settings.size == 1 && in_slurm_step()) {
      refuse_hidden_ranks(settings, "RANK", "SLURM_STEP_NUM_TASKS");
    }
    return true;
  }
  if (const RankAndSize* names = mpi_launcher()) {
    take_rank_and_size(settings, names->rank, names->size);
    return true;
  }
  refuse_rank_only_launchers();
  if (in_slurm_step()) {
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

/// Where several tasks may or may not be meant as one job, a job of one says that it is one.
void warn_of_other_tasks() {
  if (in_slurm_shell() && env_text("SLURM_STEP_NUM_TASKS").value_or("1") != "1") {
    log(LogLevel::warning, [] {
      return std::string(
          "in the shell of `srun --pty`, this is a job of one; for more ranks, "
          "start it with `srun --overlap`");
    });
  } else if (env_text("JOB_COMPLETION_INDEX").value_or("0") != "0") {
    log(LogLevel::warning, [] {
      return std::string(
          "JOB_COMPLETION_INDEX is set but RONDO_SIZE is not, so this pod is a job "
          "of one");
    });
  }
}

}  // namespace

// Every launcher's variables are inherited, so the order is that of the usual nestings, from the
// inside out.
void find_launcher(Settings& settings) {
  if (env_has("RONDO_RANK")) {
    take_rank_and_size(settings, "RONDO_RANK", "RONDO_SIZE");
    settings.launcher = env_text("RONDO_LAUNCHER").value_or("");
    // `rondo run` hides the launchers around it, so one that shows is inside it.
    if (!settings.launcher.empty()) refuse_hidden_mpi_ranks(settings, "RONDO_RANK");
    return take_named_rendezvous(settings);
  }
  for (const char* mark : {"TORCHELASTIC_RUN_ID", "TORCHELASTIC_USE_AGENT_STORE"}) {
    if (env_has(mark)) return join_torchrun(settings, mark);
  }
  if (under_pmix()) {
    join_through_pmix(settings);
    if (under_hydra()) refuse_hidden_ranks(settings, "PMIX_RANK", "PMI_SIZE");
    return;
  }
  if (!take_plain_variables(settings)) return warn_of_other_tasks();
  if (settings.size == 1 && !env_has("RONDO_JOIN")) return;
  take_named_rendezvous(settings);
  if (settings.alone() && (env_has("MASTER_ADDR") || env_has("MASTER_PORT"))) {
    settings.rendezvous = to_text(master_endpoint());
  }
  if (!consult_hydra(settings)) consult_slurm(settings);
}

void hide_other_launchers() {
  for (const char* name : {"TORCHELASTIC_RUN_ID", "TORCHELASTIC_USE_AGENT_STORE", "PMIX_RANK",
                           "PMIX_NAMESPACE", "MPI_LOCALNRANKS", "SLURM_STEP_NUM_TASKS"}) {
    ::unsetenv(name);
  }
  for (const RankAndSize& names : kMpiLaunchers) {
    ::unsetenv(names.rank);
    ::unsetenv(names.size);
  }
  for (const char* rank : kRankOnlyLaunchers) ::unsetenv(rank);
}

}  // namespace rondo::detail
