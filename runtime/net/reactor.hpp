#pragma once
#include <rondo/runtime/task/executor.hpp>

namespace rondo::detail {

/// What a descriptor needs from whoever drives its rank.
class Reactor {
 public:
  virtual ~Reactor() = default;
  /// Its callbacks never overlap the rank's own work.
  virtual Executor& executor() = 0;
  /// Such a callback has given the rank something to do.
  virtual void stir() = 0;
  /// The rank has a new descriptor, which may have to wake it.
  virtual void adopt(int /*descriptor*/) {}
};

}  // namespace rondo::detail
