#include "graph_arrays.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "deferred_release.hpp"

namespace rondo::python {
namespace {

using graph::Array;

/// An array of the library's, as `numpy.asarray` takes it.
struct Exported {
  nb::dict layout() const {
    static const std::int64_t nothing = 0;  // NumPy takes a null address for no address.
    const void* data =
        array.bytes().empty() ? static_cast<const void*>(&nothing) : array.bytes().data();
    nb::dict layout;
    layout["version"] = 3;
    layout["typestr"] = array.type().numpy_name();
    layout["shape"] = nb::tuple(nb::cast(array.shape()));
    layout["data"] = nb::make_tuple(reinterpret_cast<std::uintptr_t>(data), mapped);
    return layout;
  }

  Array array;
  bool mapped;
};

}  // namespace

Array borrow(nb::handle array) {
  const nb::object layout = array.attr("__array_interface__");
  const auto address = nb::cast<std::uintptr_t>(layout["data"][0]);
  return Array::view(graph::DType::from_numpy(nb::cast<std::string>(layout["typestr"])),
                     nb::cast<graph::Shape>(layout["shape"]), reinterpret_cast<void*>(address),
                     DeferredRelease::share(nb::borrow(array)));
}

std::optional<Array> borrow_if_any(nb::handle array) {
  if (array.is_none()) return std::nullopt;
  return borrow(array);
}

nb::object to_numpy(const std::optional<Array>& array, bool mapped) {
  if (!array) return nb::none();
  nb::object rows = nb::module_::import_("numpy").attr("asarray")(Exported{*array, mapped});
  // NumPy has no name for bfloat16, and saves it as two opaque bytes.
  if (array->type() != graph::DType{graph::DType::Kind::opaque, 2}) return rows;
  return rows.attr("view")(nb::module_::import_("ml_dtypes").attr("bfloat16"));
}

nb::tuple to_python(const graph::Part& part, bool mapped) {
  const auto array = [mapped](const std::optional<Array>& rows) { return to_numpy(rows, mapped); };
  nb::list nodes;
  for (const auto& [type, of] : part.node_types) {
    nodes.append(nb::make_tuple(type, graph::RangeBook(of.book), array(of.names),
                                array(of.features), array(of.labels), to_numpy(of.arrays, mapped),
                                of.feature_names, of.class_names));
  }
  nb::list edges;
  for (const auto& [type, of] : part.edge_types) {
    nb::dict csr;
    if (of.csr) {
      csr["indptr"] = array(of.csr->indptr);
      csr["indices"] = array(of.csr->indices);
      csr["edges"] = array(of.csr->edges);
      csr["halo"] = array(of.csr->halo);
    }
    edges.append(nb::make_tuple(names_of(type), type.role, graph::RangeBook(of.book),
                                array(of.index), array(of.features), array(of.ids), csr,
                                of.feature_names));
  }
  return nb::make_tuple(part.index, part.by, nodes, edges);
}

nb::dict to_numpy(const std::map<std::string, Array>& arrays, bool mapped) {
  nb::dict named;
  for (const auto& [name, rows] : arrays) named[nb::cast(name)] = to_numpy(rows, mapped);
  return named;
}

void bind_arrays(nb::module_& module) {
  nb::class_<Exported>(module, "Exported").def_prop_ro("__array_interface__", &Exported::layout);
}

}  // namespace rondo::python
