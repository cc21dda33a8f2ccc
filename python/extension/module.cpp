#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "communicator.hpp"
#include "errors.hpp"

namespace rondo::python {
namespace {

Group join(std::optional<int> rank, std::optional<int> size, const std::string& rendezvous,
           nb::object store, const std::string& secret, const std::string& interface,
           const std::string& node, std::optional<Transport> transport,
           std::optional<double> timeout, std::optional<double> host_timeout,
           std::optional<bool> encrypt, const std::string& members,
           std::optional<std::uint16_t> port) {
  Options options{.rank = rank,
                  .size = size,
                  .rendezvous = rendezvous,
                  .secret = secret,
                  .interface = interface,
                  .node = node,
                  .transport = transport,
                  .encrypt = encrypt,
                  .join = members,
                  .port = port};
  if (timeout) options.timeout = to_limit(*timeout);
  if (host_timeout) options.host_timeout = to_limit(*host_timeout);
  const auto job = std::make_shared<Job>(std::move(options), std::move(store));
  return {job, job->join()};
}

}  // namespace
}  // namespace rondo::python

NB_MODULE(_core, module) {
  using namespace nanobind::literals;
  using namespace rondo;
  using namespace rondo::python;
  nb::set_leak_warnings(false);  // A child of `fork` leaves its parent's job alone, on purpose.
  nb::register_exception_translator([](const std::exception_ptr& failure, void* /*payload*/) {
    try {
      std::rethrow_exception(failure);
    } catch (const Error& error) {
      raise_in_python(error);
    }
  });
  module.attr("version") = RONDO_VERSION;
  nb::enum_<Transport>(module, "Transport")
      .value("auto", Transport::automatic)
      .value("shm", Transport::shm)
      .value("tcp", Transport::tcp)
      .value("fabric", Transport::fabric);
  bind_communicator(module);
  bind_actors(module);
  bind_completion_queue(module);
  bind_operating(module);
  bind_elastic(module);
  bind_graph(module);
  bind_pipeline(module);
  bind_sampler(module);
  module.def(
      "close_at_exit",
      [](const Group& world, nb::handle failure) { world.job->close(from_python(failure), true); },
      nb::arg(), nb::arg().none());
  module.def("is_usable", [](const Group& world) { return world.job->is_usable(); });
  module.def("end_ranks", end_ranks, nb::call_guard<WithoutGil>());
  module.def("join", join, nb::kw_only(), "rank"_a.none(), "size"_a.none(), "rendezvous"_a,
             "store"_a.none(), "secret"_a, "interface"_a, "node"_a, "transport"_a.none(),
             "timeout"_a.none(), "host_timeout"_a.none(), "encrypt"_a.none(), "join"_a,
             "port"_a.none());
}
