#pragma once
#include <rondo/runtime/time.hpp>

#include <optional>
#include <string_view>

namespace rondo {

/// For `Elastic::start`. Every member should give the same.
struct ElasticOptions {
  /// With fewer members, the job says so, and waits for newcomers before its next step. Rank 0's
  /// holds for all.
  int min_size = 1;
  /// As for `Communicator::evict_after`. By default it is a third of the job's timeout.
  std::optional<Duration> evict_after{};
  /// The file that `save` writes, and from which a new job resumes. The name is copied.
  std::string_view checkpoint{};
  /// Whether SIGTERM makes the rank leave after its step, unless the program handles that signal.
  bool leaves_on_sigterm = true;
};

}  // namespace rondo
