#pragma once
#include <rondo/runtime/error.hpp>

#include <pthread.h>

namespace rondo::python {

/// Tells the process that made it from a child of `fork`, which has a copy of the rank's memory but
/// not its thread. It costs no system call.
class ProcessMark {
 public:
  bool is_inherited() const noexcept { return forks_ != forks_so_far; }
  void refuse_if_inherited() const {
    if (!is_inherited()) return;
    throw Error(Code::stopped,
                "this process is a fork of the rank, and cannot take part in its job");
  }

 private:
  static inline unsigned forks_so_far = 0;
  static inline const int counting = ::pthread_atfork(nullptr, nullptr, [] { ++forks_so_far; });

  unsigned forks_ = forks_so_far;
};

}  // namespace rondo::python
