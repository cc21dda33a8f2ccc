#pragma once
#include <rondo/runtime/launch/launcher.hpp>

#include <sys/resource.h>
#include <sys/types.h>

#include <string>

namespace rondo::detail {

/// The user's RONDO_SECRET, or else a fresh random one.
std::string job_secret();

/// Starts the processes of a job. The caller must have one thread, and each process dies with it.
class Spawner {
 public:
  struct Started {
    pid_t process;
    int out;  ///< The reading end of its stdout, which the caller closes.
    int err;  ///< Likewise for stderr.
  };

  /// Raises this process's limit on descriptors, as it holds several for each rank. The ranks get
  /// the limit as it was.
  Spawner(const Job& job, std::string rendezvous, std::string secret);
  /// Returns once the program is running, and throws if it cannot run.
  Started start(int rank) const;

 private:
  [[noreturn]] void become(int rank, int out, int err, int report, pid_t parent) const;
  void set_environment(int rank) const;

  const Job& job_;
  std::string rendezvous_;
  std::string secret_;
  rlimit descriptor_limit_{};
};

}  // namespace rondo::detail
