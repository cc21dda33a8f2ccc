#pragma once
#include <rondo/runtime/join/settings.hpp>

namespace rondo::detail {

/// Whether this process is one of the tasks that srun has started, or is run by one. A command in
/// a batch script, in salloc's shell or in `srun --pty bash` is not.
bool in_slurm_step();

/// Whether a shell with job control has started this process, on the terminal of `srun --pty`. The
/// command has task 0's variables, but the other tasks are not running it.
/// A wrapper that makes a new process group, such as gdb, is mistaken for such a shell.
bool in_slurm_shell();

/// Adds what Slurm knows, if the tasks of its step are the ranks of this job.
void consult_slurm(Settings& settings);

/// The first name in a list of Slurm's, such as "gpu07" in "gpu[07-09,12],login1".
std::string first_slurm_host(std::string_view list);

}  // namespace rondo::detail
