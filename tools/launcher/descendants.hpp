#pragma once
// The processes below this one. A process group would not do to find them: a wrapper such as
// `timeout` leaves its group, and a rank must stay in the user's to read from their terminal.
#include <sys/types.h>

namespace rondo::detail {

/// Makes this process the parent of every orphan below it, so that none can slip away.
void adopt_orphans();
bool has_children();
/// Signals every descendant that is not in SPARED_GROUP, and returns how many that reached.
int signal_descendants(int signal, pid_t spared_group = -1);
/// Kills and reaps every descendant that this process is allowed to.
void kill_descendants();

}  // namespace rondo::detail
