#include <rondo/partition/graph/graph.hpp>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <numeric>
#include <sstream>

#include "communicator.hpp"
#include "deferred_release.hpp"
#include "errors.hpp"
#include "graph_arrays.hpp"

// The graph library, in plain tuples and dictionaries. rondo/_graph.py gives them names and types.

namespace rondo::python {
namespace {

using Path = std::filesystem::path;
using graph::Array;

std::vector<std::string> to_strings(const std::vector<Path>& paths) {
  return {paths.begin(), paths.end()};
}

/// A batch as Python holds it. The library takes it over, so that it alone keeps the arrays.
struct HeldBatch {
  graph::Batch batch;
};

/// `next()` gives a `HeldBatch`, or None at the end.
graph::BatchStream stream_of(nb::object next) {
  return [kept = DeferredRelease::share(std::move(next))]() -> std::optional<graph::Batch> {
    const nb::gil_scoped_acquire gil;
    const DeferredRelease release;
    try {
      const nb::object item = nb::handle(static_cast<const PyObject*>(kept.get()))();
      if (item.is_none()) return std::nullopt;
      return std::move(nb::cast<HeldBatch&>(item).batch);
    } catch (const nb::python_error& error) {
      throw Error(Code::bad_input, describe(error.value()));
    }
  };
}

void bind_input(nb::module_& module) {
  using graph::Input;
  const nb::class_<HeldBatch> batch(module, "Batch");
  module.def(
      "edge_batch",
      [](const Relation& names, graph::Role role, nb::handle sources, nb::handle destinations,
         nb::handle features, nb::handle ids) {
        return HeldBatch{graph::EdgeBatch{edge_type(names, role), borrow(sources),
                                          borrow(destinations), borrow_if_any(features),
                                          borrow_if_any(ids)}};
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none());
  module.def(
      "node_batch",
      [](const std::string& type, nb::handle ids, nb::handle features, nb::handle labels,
         const std::map<std::string, nb::handle>& others) {
        graph::NodeBatch rows{type, borrow_if_any(ids), borrow_if_any(features),
                              borrow_if_any(labels)};
        for (const auto& [name, array] : others) rows.arrays[name] = borrow(array);
        return HeldBatch{std::move(rows)};
      },
      nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg());

  nb::class_<graph::TextOptions>(module, "TextOptions")
      .def(nb::init<>())
      .def_rw("header", &graph::TextOptions::header)
      .def_rw("separator", &graph::TextOptions::separator)
      .def_rw("decimal", &graph::TextOptions::decimal)
      .def_rw("float32", &graph::TextOptions::float32)
      .def_rw("format", &graph::TextOptions::format)
      .def_rw("comments", &graph::TextOptions::comments)
      .def_rw("ignore_counts", &graph::TextOptions::ignore_counts)
      .def_rw("names", &graph::TextOptions::names)
      .def_rw("first_id", &graph::TextOptions::first_id)
      .def("for_other_files", &graph::TextOptions::for_other_files);
  nb::class_<Input>(module, "Input")
      .def(nb::init<>())
      .def_static("described", [](const Path& path) { return Input::described(path); })
      .def("add", [](Input& self, HeldBatch& held) { self.add(moved(held.batch)); })
      .def("add_stream",
           [](Input& self, nb::object next) {
             graph::BatchStream stream = stream_of(std::move(next));
             self.add_stream(moved(stream));
           })
      .def(
          "add_edge_files",
          [](Input& self, const Relation& names, graph::Role role, const std::vector<Path>& paths,
             const std::vector<Path>& features, const graph::TextOptions& text,
             const std::string& source, const std::string& destination,
             const std::optional<graph::Columns>& columns) {
            const graph::EdgeFiles files{
                edge_type(names, role), to_strings(paths), text, source, destination, columns,
                to_strings(features)};
            self.add_files(files);
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
          nb::arg().none())
      .def(
          "add_node_files",
          [](Input& self, const std::string& type, graph::NodeData holds,
             const std::vector<Path>& paths, const graph::TextOptions& text, const std::string& id,
             const std::optional<graph::Columns>& columns, const std::string& name) {
            const graph::NodeFiles files{type, holds, to_strings(paths), text, id, columns, name};
            self.add_files(files);
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg() = "")
      .def("set_num_nodes", &Input::set_num_nodes)
      .def("set_owners", [](Input& self, nb::handle owners, int parts, const std::string& type) {
        const Array table = borrow(owners);
        const auto each = table.values<std::int32_t>();
        self.set_owners(graph::TableBook({each.begin(), each.end()}, parts), type);
      });
}

/// The library's options own nothing.
struct HeldOptions {
  graph::PartitionOptions view() const {
    graph::PartitionOptions all = options;
    all.scratch = scratch.native();
    all.edge_weights = edge_weights;
    all.log = log.get();
    return all;
  }

  graph::PartitionOptions options;
  Path scratch;
  std::string edge_weights;
  std::shared_ptr<std::ostringstream> log = std::make_shared<std::ostringstream>();
};

HeldOptions options_of(graph::End by, graph::Method method,
                       const std::vector<graph::Balance>& balance, double imbalance,
                       const std::string& edge_weights, std::uint64_t seed, bool undirected,
                       bool csr, const Path& scratch) {
  return {{.by = by,
           .method = method,
           .balance = std::reduce(balance.begin(), balance.end(), graph::Balance(), std::bit_or()),
           .imbalance = imbalance,
           .seed = seed,
           .undirected = undirected,
           .csr = csr},
          scratch,
          edge_weights};
}

void bind_book(nb::module_& module) {
  using graph::RangeBook;
  nb::class_<RangeBook>(module, "RangeBook")
      .def(nb::init<std::vector<std::int64_t>>(), nb::arg("bounds"))
      .def_prop_ro("bounds", &RangeBook::bounds)
      .def_prop_ro("parts", &RangeBook::parts)
      .def_prop_ro("total", &RangeBook::total)
      .def("owner", &RangeBook::owner, nb::arg("id"))
      .def(
          "ids",
          [](const RangeBook& self, int part) {
            return nb::handle(&PyRange_Type)(self.begin(part), self.end(part));
          },
          nb::arg("part"))
      .def(
          "__eq__", [](const RangeBook& self, const RangeBook& other) { return self == other; },
          nb::is_operator())
      .def("__hash__",
           [](const RangeBook& self) { return nb::hash(nb::tuple(nb::cast(self.bounds()))); })
      .def("__reduce__",
           [](const RangeBook& self) {
             return nb::make_tuple(nb::type<RangeBook>(), nb::make_tuple(self.bounds()));
           })
      .def("__repr__",
           [](const RangeBook& self) { return nb::str("RangeBook({})").format(self.bounds()); });
}

}  // namespace

void bind_graph(nb::module_& module) {
  nb::enum_<graph::Role>(module, "Role")
      .value("message", graph::Role::message)
      .value("positive", graph::Role::positive)
      .value("negative", graph::Role::negative);
  nb::enum_<graph::NodeData>(module, "NodeData")
      .value("features", graph::NodeData::features)
      .value("labels", graph::NodeData::labels)
      .value("owners", graph::NodeData::owners)
      .value("array", graph::NodeData::array);
  nb::enum_<graph::Method>(module, "Method")
      .value("ranges", graph::Method::ranges)
      .value("mincut", graph::Method::mincut);
  nb::enum_<graph::End>(module, "End")
      .value("src", graph::End::source)
      .value("dst", graph::End::destination);
  nb::enum_<graph::Balance>(module, "Balance")
      .value("nodes", graph::Balance::nodes)
      .value("edges", graph::Balance::edges)
      .value("training", graph::Balance::training)
      .value("types", graph::Balance::types);
  bind_arrays(module);
  nb::enum_<graph::Format>(module, "Format")
      .value("edges", graph::Format::edges)
      .value("mtx", graph::Format::matrix_market)
      .value("metis", graph::Format::metis)
      .value("2xE", graph::Format::two_rows);
  nb::enum_<graph::Names>(module, "Names")
      .value("numbers", graph::Names::numbers)
      .value("text", graph::Names::text);
  nb::class_<HeldOptions>(module, "PartitionOptions").def("notes", [](const HeldOptions& self) {
    const std::string notes = self.log->str();
    return nb::bytes(notes.data(), notes.size());
  });
  module.def("partition_options", options_of);
  bind_book(module);
  bind_input(module);

  module.def("partition", [](const Group& world, graph::Input& input, const HeldOptions& held) {
    const DeferredRelease release;
    return to_python(world.job->run(graph::partition(world.ranks(), std::move(input), held.view())),
                     false);
  });
  module.def("partition_into", [](const Group& world, graph::Input& input, const Path& folder,
                                  const HeldOptions& held, int parts, bool force) {
    const DeferredRelease release;
    graph::PartitionOptions options = held.view();
    options.parts = parts;
    options.force = force;
    world.job->run(graph::partition_into(world.ranks(), folder, std::move(input), options));
  });
  module.def("load_part", [](const Path& folder, int index) {
    std::optional<WithoutGil> released(std::in_place);
    while (true) {
      const graph::Store store(folder);
      try {
        const graph::Part part = store.load_part(index);
        released.reset();
        return to_python(part, true);
      } catch (const Error&) {
        if (!store.replaced()) throw;
      }
    }
  });
  module.def("load_owners", [](const Path& folder, const std::string& type) {
    std::optional<WithoutGil> released(std::in_place);
    const Array owners(graph::Store(folder).owners(type).owners());
    released.reset();
    return to_numpy(owners, false);
  });
  module.def("fetch_rows", [](const Group& world, const graph::RangeBook& book, nb::handle own,
                              nb::handle ids) {
    const DeferredRelease release;
    const Array rows = borrow(own);
    const Array wanted = borrow(ids);
    const auto numbers = wanted.values<std::int64_t>();
    return to_numpy(world.job->run(graph::fetch_rows(world.ranks(), book, rows, numbers)), false);
  });
}

}  // namespace rondo::python
