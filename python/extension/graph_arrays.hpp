#pragma once
// The graph library's arrays as NumPy's, and the reverse. Nothing is copied.
#include <rondo/partition/graph/part.hpp>

#include <nanobind/nanobind.h>

#include <tuple>

namespace rondo::python {

namespace nb = nanobind;

/// `array` is NumPy's, aligned and in C order.
graph::Array borrow(nb::handle array);
std::optional<graph::Array> borrow_if_any(nb::handle array);

/// What is `mapped` is read-only.
nb::object to_numpy(const std::optional<graph::Array>& array, bool mapped);
nb::dict to_numpy(const std::map<std::string, graph::Array>& arrays, bool mapped);
/// The arguments of `part_of` in rondo/_graph.py.
nb::tuple to_python(const graph::Part& part, bool mapped);

using Relation = std::tuple<std::string, std::string, std::string>;

inline graph::EdgeType edge_type(const Relation& names, graph::Role role = graph::Role::message) {
  return {std::get<0>(names), std::get<1>(names), std::get<2>(names), role};
}
inline Relation names_of(const graph::EdgeType& type) {
  return {type.source, type.relation, type.destination};
}

void bind_arrays(nb::module_& module);

}  // namespace rondo::python
