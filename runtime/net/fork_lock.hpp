#pragma once
#include <mutex>

namespace rondo::detail {

/// A rank is dead when its sockets close, so a child of `fork` that kept them would make a dead
/// parent look alive. In the child, each socket listed here is replaced by one that leads nowhere.
///
/// No thread forks while one of these exists, which makes opening and listing a socket one step.
class ForkLock {
 public:
  ForkLock();

  void list(int socket);
  void unlist(int socket) noexcept;

 private:
  struct Sockets;
  static Sockets& sockets();

  Sockets& sockets_;
  std::scoped_lock<std::mutex> lock_;
};

}  // namespace rondo::detail
