#pragma once
#include <Python.h>
#include <unistd.h>

namespace rondo::python {

/// Releases the GIL for its lifetime.
///
/// Python ends a daemon thread that asks for the GIL too late by unwinding its stack, which aborts
/// the process from a destructor. So such a thread stays here until the process ends.
class WithoutGil {
 public:
  WithoutGil() : thread_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      for (;;) ::pause();
    }
  }

 private:
  PyThreadState* thread_;
};

}  // namespace rondo::python
