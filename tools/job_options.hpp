#pragma once
#include <rondo/tools/command.hpp>
#include <rondo/tools/launcher/launcher.hpp>

#include <optional>
#include <string>
#include <vector>

namespace rondo::tools {

/// Declares -n, --transport, --nodes and --bind, which fill in JOB. Returns the option -n.
Option& declare_layout(Command& command, detail::Job& job);
/// Runs JOB through the launcher, or throws UsageError if its layout contradicts itself.
int check_and_launch(const detail::Job& job);

/// The options of a subcommand whose ranks are the command itself. See `run_ranks`.
class JobOptions {
 public:
  void declare(Command& command);
  /// With -n, runs this command again as that many ranks and returns the job's exit code. Returns
  /// nothing if this process is itself a rank.
  std::optional<int> launch() const;

 private:
  detail::Job job_;
  std::vector<std::string> arguments_;
  bool relaunched_ = false;
};

}  // namespace rondo::tools
