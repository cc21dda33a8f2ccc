#include <rondo/collectives/elastic/participant.hpp>
#include <rondo/runtime/offload.hpp>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "communicator.hpp"
#include "errors.hpp"

namespace rondo::python {
namespace {

/// Asks a `rondo.torch._state.State`, from a thread beside the rank's, while the caller waits. That
/// object keeps alive the memory whose addresses it gives.
class PythonReplica final : public detail::Replica {
 public:
  explicit PythonReplica(nb::object state) : state_(std::move(state)) {}

  Task<Image> describe() override {
    Image image;
    const auto read = [&] {
      const nb::object parts = state_.attr("describe")();
      const auto head = nb::cast<nb::bytes>(parts[0]);
      const detail::Bytes bytes(static_cast<const std::byte*>(head.data()), head.size());
      image.head.assign(bytes.begin(), bytes.end());
      for (const detail::MutableBytes block : blocks_at(parts[1])) image.blocks.emplace_back(block);
      image.layout = detail::stable_hash(nb::cast<std::string>(parts[2]));
    };
    co_await in_python(read);
    co_return image;
  }

  Task<std::vector<detail::MutableBytes>> prepare(detail::Bytes head,
                                                  std::uint64_t /*block_bytes*/) override {
    std::vector<detail::MutableBytes> blocks;
    const auto place = [&] {
      blocks = blocks_at(state_.attr("prepare")(nb::bytes(head.data(), head.size())));
    };
    co_await in_python(place);
    co_return blocks;
  }

  Task<> complete() override {
    const auto load = [this] { state_.attr("complete")(); };
    co_await in_python(load);
  }

 private:
  template <class Use>
  static Task<> in_python(const Use& use) {
    return offload([&use] { with_gil("the job's state could not be passed on", "step", use); });
  }

  static std::vector<detail::MutableBytes> blocks_at(nb::handle places) {
    std::vector<detail::MutableBytes> blocks;
    for (const auto& [address, bytes] :
         nb::cast<std::vector<std::pair<std::uintptr_t, std::size_t>>>(places)) {
      blocks.emplace_back(reinterpret_cast<std::byte*>(address), bytes);  // NOLINT(*-int-to-ptr)
    }
    return blocks;
  }

  nb::object state_;
};

struct Membership {
  Membership(const Group& world, nb::object state, int min_size, std::optional<double> evict_after,
             const std::string& checkpoint, bool leaves_on_sigterm)
      : world(world),
        replica(std::move(state)),
        participant(replica,
                    {min_size, evict_after ? std::optional(to_limit(*evict_after)) : std::nullopt,
                     checkpoint, leaves_on_sigterm}) {}

  template <class Method, class... Arguments>
  void run(Method call, Arguments... arguments) {
    world.job->run((participant.*call)(arguments...));
  }

  Group world;
  PythonReplica replica;
  detail::Participant participant;
};

}  // namespace

void bind_elastic(nb::module_& module) {
  using detail::Participant;
  nb::class_<Membership>(module, "Participant")
      .def(nb::init<const Group&, nb::object, int, std::optional<double>, const std::string&,
                    bool>(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def(
          "start",
          [](Membership& self, std::optional<std::int64_t> saved_steps) {
            self.run(&Participant::start, self.world.handle, saved_steps);
          },
          nb::arg().none())
      .def("begin_step", [](Membership& self) { self.run(&Participant::begin_step); })
      .def(
          "end_step",
          [](Membership& self, nb::handle loss) {
            return self.world.job->run(self.participant.end_step(from_python(loss)));
          },
          nb::arg().none())
      .def("check_step", [](Membership& self) { self.run(&Participant::check_step); })
      .def("drop_step", [](Membership& self) { self.participant.drop_step(); })
      .def("finish", [](Membership& self) { self.run(&Participant::finish); })
      .def("leave", [](Membership& self) { self.run(&Participant::leave); })
      .def("writes_checkpoint", [](const Membership& self) { return self.participant.is_scribe(); })
      .def_prop_ro("steps", [](const Membership& self) { return self.participant.steps(); })
      .def_prop_ro("epoch", [](const Membership& self) { return self.participant.group().epoch(); })
      .def_prop_ro("group", [](const Membership& self) {
        return Group(self.world.job, self.participant.group());
      });
}

}  // namespace rondo::python
