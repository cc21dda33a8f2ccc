#pragma once
#include <nanobind/nanobind.h>

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace rondo::python {

/// C++ lets go of a Python object on any thread, and the rank's must not take the GIL. So the
/// object waits for a thread that has it, and is released as one of these is made or ends.
class DeferredRelease {
 public:
  /// Keeps `object` alive until the last copy of the result has gone.
  static std::shared_ptr<const void> share(nanobind::object object) {
    return {object.release().ptr(), [](PyObject* done) {
              const std::scoped_lock lock(unused().mutex);
              unused().objects.push_back(done);
            }};
  }

  DeferredRelease() { release_unused(); }
  DeferredRelease(const DeferredRelease&) = delete;
  ~DeferredRelease() { release_unused(); }

 private:
  struct Unused {
    std::mutex mutex;
    std::vector<PyObject*> objects;
  };

  static Unused& unused() {
    static Unused& one = *new Unused;
    return one;
  }

  static void release_unused() {
    std::unique_lock lock(unused().mutex);
    const std::vector<PyObject*> objects = std::exchange(unused().objects, {});
    lock.unlock();
    for (PyObject* object : objects) Py_DECREF(object);
  }
};

}  // namespace rondo::python
