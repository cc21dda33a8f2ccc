#pragma once
#include <rondo/runtime/app.hpp>
#include <rondo/runtime/options.hpp>

namespace rondo {

/// Joins the job that started this process, or makes a job of one, and runs `app` on this thread
/// until it ends. Gives an exit code for `main`: 0, or 1 after printing the failure to stderr.
///
/// While it runs, SIGQUIT prints what the rank is waiting for. SIGTERM cancels `app`, lets
/// the actors finish and stop, tells the other ranks, and gives 143; a second one ends the process
/// at once. A signal that is ignored or handled already is left alone.
int run(App app, const Options& options = {});

}  // namespace rondo
