#pragma once
#include <rondo/tools/launcher/launcher.hpp>

#include <sys/types.h>

namespace rondo::detail {

/// What the front writes to the keeper for each signal that it gets.
struct SignalNotice {
  int signal;
  /// The process group to which a terminal sent the signal itself, or -1.
  pid_t already_told;
};

/// Makes this process the keeper: it starts the ranks, serves their rendezvous, passes on their
/// output, stops them when it must, and exits with the job's code. FROM_FRONT is a pipe of
/// SignalNotice, whose end means that the front is dead. SIGCHLD must be blocked.
[[noreturn]] void keep(const Job& job, int from_front);

}  // namespace rondo::detail
