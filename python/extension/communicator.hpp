#pragma once
#include "job.hpp"

namespace rondo::python {

/// What Python knows as `Collectives`: a group's calls, which either wait or give a `Work`.
struct Collectives {
  /// Throws if the job has ended, after which the handle must be left alone.
  const Communicator& ranks() const {
    job->check_usable();
    return handle;
  }

  std::shared_ptr<Job> job;
  Communicator handle;
  bool waits = true;
};

/// What Python knows as `Communicator`. Its place in the group can still be read after the job.
struct Group : Collectives {
  Group(std::shared_ptr<Job> owner, const Communicator& group)
      : Collectives{std::move(owner), group}, rank(group.rank()), members(group.members()) {}

  int rank;
  std::vector<int> members;
};

/// Raises ValueError unless `seconds` is from 0 up. Infinity is `forever`.
Duration to_duration(double seconds);
/// The same for a limit on progress, where 0 is none, as in RONDO_TIMEOUT.
Duration to_limit(double seconds);

void bind_actors(nb::module_& module);
void bind_completion_queue(nb::module_& module);
void bind_communicator(nb::module_& module);
void bind_elastic(nb::module_& module);
void bind_graph(nb::module_& module);
void bind_operating(nb::module_& module);
void bind_pipeline(nb::module_& module);
void bind_sampler(nb::module_& module);

}  // namespace rondo::python
