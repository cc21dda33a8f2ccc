#pragma once
#include <string>
#include <vector>

namespace rondo::detail {

/// The ranks to start on this machine.
struct Job {
  std::vector<std::string> command;  ///< The program, looked for in PATH, and its arguments.
  int ranks = 0;
  std::string transport;       ///< Empty leaves the choice to the ranks.
  std::vector<int> nodes;      ///< The pretended node of each rank, or empty.
  double grace_seconds = 3;    ///< From the signal that asks a rank to end until SIGKILL.
  double timeout_seconds = 0;  ///< After which the job is reported on and stopped. 0 is never.
  bool keep_going = false;     ///< Whether a rank's failure leaves the others running.
  bool bind = false;           ///< Whether each rank gets cores of its own.
  int replacements = 0;        ///< How many newcomers may be started for ranks that die.
  std::string join;            ///< If the ranks are newcomers, where they apply.
  std::string secret;          ///< That job's.
  int port = 0;                ///< For RONDO_PORT, unless it is 0.

  /// Then the launcher answers for its own ranks alone, as the job may outlast any of its nodes.
  bool is_elastic() const { return replacements > 0 || !join.empty(); }

  // For a job on several nodes, each of which has a launcher.
  int node_count = 1;
  int node_rank = 0;
  std::string rendezvous;  ///< "host:port" of node 0's launcher.
};

/// Runs JOB to its end, reports a failure on stderr, and returns the exit code for this process.
/// It forks and takes over the signals for good, so call it last, from a process with one thread.
///
/// A process that gets SIGKILL can tidy nothing, so the launcher is two that watch each other. The
/// caller is the front, which only hands on signals. Its child, the keeper, runs the job. Each
/// adopts the orphans below it, and kills all of them if the other dies.
/// If both get SIGKILL at once, the ranks still die, but their children do not.
int launch(const Job& job);

}  // namespace rondo::detail
