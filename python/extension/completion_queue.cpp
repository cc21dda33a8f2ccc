// How an event loop hears that work has ended, for rondo/_awaiting.py.
#include <rondo/runtime/base/descriptor.hpp>

#include <nanobind/stl/vector.h>
#include <sys/eventfd.h>

#include "communicator.hpp"

namespace rondo::python {
namespace {

struct CompletionQueue {
  struct State {
    detail::Descriptor descriptor{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an eventfd"};
    std::mutex mutex;
    std::vector<std::uint64_t> tokens;
  };

  /// `waiter` is the actor of this rank whose method awaits the call, or 0.
  void add(Call& call, std::uint64_t token, std::uint64_t waiter) const {
    call.check_waiter(waiter);
    call.when_ended([kept = state, token] {
      const std::scoped_lock lock(kept->mutex);
      if (kept->tokens.empty()) ::eventfd_write(kept->descriptor.get(), 1);
      kept->tokens.push_back(token);
    });
  }

  std::vector<std::uint64_t> take() const {
    const std::scoped_lock lock(state->mutex);
    eventfd_t count = 0;
    ::eventfd_read(state->descriptor.get(), &count);
    return std::exchange(state->tokens, {});
  }

  std::shared_ptr<State> state = std::make_shared<State>();
};

}  // namespace

void bind_completion_queue(nb::module_& module) {
  nb::class_<CompletionQueue>(module, "CompletionQueue")
      .def(nb::init<>())
      .def("fileno", [](const CompletionQueue& self) { return self.state->descriptor.get(); })
      .def("add", &CompletionQueue::add)
      .def("take", &CompletionQueue::take);
}

}  // namespace rondo::python
