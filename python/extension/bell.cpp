// How an event loop hears that work has ended, for rondo/_awaiting.py.
#include <rondo/runtime/base/descriptor.hpp>

#include <nanobind/stl/vector.h>
#include <sys/eventfd.h>

#include "communicator.hpp"

namespace rondo::python {
namespace {

struct Bell {
  struct State {
    detail::Descriptor descriptor{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an eventfd"};
    std::mutex mutex;
    std::vector<std::uint64_t> tokens;
  };

  void ring_after(Call& call, std::uint64_t token) const {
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

void bind_bell(nb::module_& module) {
  nb::class_<Bell>(module, "Bell")
      .def(nb::init<>())
      .def("fileno", [](const Bell& self) { return self.state->descriptor.get(); })
      .def("ring_after", &Bell::ring_after)
      .def("take", &Bell::take);
  module.def("local_actor_of", [](const Call& call) { return call.actor; });
}

}  // namespace rondo::python
