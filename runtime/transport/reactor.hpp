#pragma once
#include <asio/any_io_executor.hpp>

namespace rondo::detail {

/// What a socket needs from whoever drives its rank.
class Reactor {
 public:
  virtual ~Reactor() = default;
  /// Handlers that run on it never overlap the rank's own work.
  virtual asio::any_io_executor executor() = 0;
  /// Such a handler has given the rank something to do.
  virtual void stir() = 0;
  /// The rank has a new descriptor, which may have to wake it.
  virtual void adopt(int /*descriptor*/) {}
};

}  // namespace rondo::detail
