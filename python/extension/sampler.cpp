#include <rondo/partition/graph/sampler.hpp>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "communicator.hpp"
#include "deferred_release.hpp"
#include "graph_arrays.hpp"
#include "started.hpp"

// Serving and sampling a graph, for rondo/torch/_loader.py.

namespace rondo::python {
namespace {

/// From what `_fields` in rondo/torch/_graph_service.py gives.
graph::Part borrow_part(nb::handle fields) {
  graph::Part part{.index = nb::cast<int>(fields[0]), .by = nb::cast<graph::End>(fields[1])};
  for (const nb::handle of : fields[2]) {
    graph::NodePart& nodes = part.node_types[nb::cast<std::string>(of[0])];
    nodes.book = nb::cast<graph::RangeBook>(of[1]);
    nodes.features = borrow_if_any(of[2]);
    nodes.labels = borrow_if_any(of[3]);
    nodes.names = borrow_if_any(of[5]);
    for (const auto [name, array] : nb::cast<nb::dict>(of[4])) {
      nodes.arrays[nb::cast<std::string>(name)] = borrow(array);
    }
  }
  for (const nb::handle of : fields[3]) {
    graph::EdgePart& edges = part.edge_types[edge_type(nb::cast<Relation>(of[0]))];
    edges.book = nb::cast<graph::RangeBook>(of[1]);
    edges.features = borrow_if_any(of[2]);
    edges.ids = borrow_if_any(of[3]);
    edges.feature_names = nb::cast<std::vector<std::string>>(of[4]);
    const nb::object csr = of[5];
    if (!csr.is_none())
      edges.csr = {borrow(csr[0]), borrow(csr[1]), borrow(csr[2]), borrow(csr[3])};
  }
  return part;
}

/// Closes the service when Python drops it.
struct HeldService {
  HeldService(const Group& world, nb::handle parts, std::size_t cache_bytes, bool names)
      : job(world.job), service(start(world, parts, {cache_bytes, names})) {
    job->add_service(this, [kept = service] { return kept.close(); });
  }
  HeldService(const HeldService&) = delete;
  ~HeldService() { job->close_service(this); }

  static graph::GraphService start(const Group& world, nb::handle given,
                                   graph::ServiceOptions options) {
    const DeferredRelease release;
    if (!nb::isinstance<nb::list>(given)) {
      const std::string store = nb::cast<std::filesystem::path>(given);
      return world.job->run(graph::GraphService::start(world.ranks(), store, options));
    }
    std::vector<graph::Part> parts;
    for (const nb::handle fields : given) parts.push_back(borrow_part(fields));
    return world.job->run(graph::GraphService::start(world.ranks(), std::move(parts), options));
  }

  std::shared_ptr<Job> job;
  graph::GraphService service;
};

using StartedSample = Started<graph::Subgraph>;

nb::tuple await_sample(const StartedSample& started) {
  const graph::Subgraph& subgraph = started.get();
  const auto array = [](const std::optional<graph::Array>& rows) { return to_numpy(rows, false); };
  nb::list nodes;
  for (const auto& [type, of] : subgraph.node_types) {
    nodes.append(nb::make_tuple(type, array(of.nodes), of.counts, array(of.features),
                                array(of.labels), to_numpy(of.arrays, false), array(of.names)));
  }
  nb::list edges;
  for (const auto& [type, of] : subgraph.edge_types) {
    edges.append(nb::make_tuple(names_of(type), array(of.index), array(of.edges), of.counts,
                                array(of.features), array(of.ids)));
  }
  return nb::make_tuple(nodes, edges);
}

struct HeldSampler {
  HeldSampler(const HeldService& held, const std::vector<int>& fanouts,
              const std::map<Relation, std::vector<int>>& by_type, bool replace,
              const std::string& weights, bool induced)
      : job(held.job),
        sampler(held.service, {fanouts, typed(by_type), replace, weights, induced}) {}

  static std::map<graph::EdgeType, std::vector<int>> typed(
      const std::map<Relation, std::vector<int>>& by_names) {
    std::map<graph::EdgeType, std::vector<int>> by_type;
    for (const auto& [names, fanouts] : by_names) by_type[edge_type(names)] = fanouts;
    return by_type;
  }

  StartedSample start(const std::map<std::string, nb::handle>& given,
                      std::uint64_t random_seed) const {
    const DeferredRelease release;
    job->check_usable();
    std::map<std::string, std::vector<graph::NodeId>> seeds;
    for (const auto& [type, array] : given) {
      const graph::Array ids = borrow(array);
      seeds[type].assign(ids.values<graph::NodeId>().begin(), ids.values<graph::NodeId>().end());
    }
    return {*job, sampler.sample(seeds, random_seed)};
  }

  std::shared_ptr<Job> job;
  graph::NeighborSampler sampler;
};

}  // namespace

void bind_sampler(nb::module_& module) {
  nb::class_<HeldService>(module, "GraphService")
      .def(nb::init<const Group&, nb::handle, std::size_t, bool>())
      .def("parts",
           [](const HeldService& self) {
             nb::list parts;
             for (const auto& part : self.service.parts()) parts.append(to_python(part, true));
             return parts;
           })
      .def("traffic", [](const HeldService& self) {
        const graph::Traffic traffic = self.service.traffic();
        return nb::make_tuple(traffic.bytes, traffic.fetched_rows, traffic.cached_rows);
      });
  nb::class_<StartedSample>(module, "Sample")
      .def("get", await_sample)
      .def("cancel", &StartedSample::cancel);
  nb::class_<HeldSampler>(module, "Sampler")
      .def(nb::init<const HeldService&, const std::vector<int>&,
                    const std::map<Relation, std::vector<int>>&, bool, const std::string&, bool>())
      .def("start", &HeldSampler::start);
}

}  // namespace rondo::python
