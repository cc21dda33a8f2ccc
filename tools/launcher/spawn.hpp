#pragma once
#include <rondo/runtime/base/descriptor.hpp>
#include <rondo/tools/launcher/binding.hpp>
#include <rondo/tools/launcher/process_table.hpp>

#include <sys/resource.h>
#include <sys/types.h>

#include <string>

namespace rondo::detail {

/// Lets this process hold as many descriptors as it may, and returns the limit as it was.
rlimit raise_descriptor_limit();

/// Starts the processes of a job. The caller's other threads must leave the environment alone. Each
/// process dies with it.
class RankStarter {
 public:
  struct Started {
    pid_t process;
    Descriptor out;  ///< The reading end of its stdout.
    Descriptor err;
  };

  /// What the launcher has prepared for its ranks.
  struct Provisions {
    const LauncherNotes& notes;
    rlimit descriptor_limit;  ///< Whatever this process's own is.
    std::vector<Cpus> cpus;   ///< For each rank of this node, or empty.
  };

  RankStarter(const Job& job, JobPlace place, const Provisions& provisions);
  /// A newcomer is to apply at ADDRESSES. Returns once the program is running, and throws if it
  /// cannot run.
  Started start(const ProcessTable::Seat& seat, const std::string& addresses) const;

 private:
  [[noreturn]] void become(const ProcessTable::Seat& seat, int out, int err, int report,
                           pid_t parent) const;
  void set_environment(const ProcessTable::Seat& seat, const std::string& addresses) const;

  const Job& job_;
  JobPlace place_;
  const Provisions& provisions_;
};

}  // namespace rondo::detail
