#include <rondo/partition/graph/ids/names.hpp>
#include <rondo/partition/graph/sample/catalog.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::graph::detail {
namespace {

[[noreturn]] void refuse_parts(const std::string& why) { throw Error(Code::invalid_argument, why); }

template <class Holder>
void hold_rows(RowSet& set, int part, const Holder& holder, const std::string& what) {
  const bool is_first = set.held.empty();
  if (is_first) set.book = holder.book;
  std::vector<Array>& held = set.held[part];
  for (const Array* array : row_arrays(holder)) {
    if (array->rows() != set.book.size(part)) {
      refuse_parts(fmt::format("part {} has {} {}, but an array of {} rows for them", part,
                               set.book.size(part), what, array->rows()));
    }
    held.push_back(*array);
    if (!is_first) continue;
    set.formats.push_back(format_of(*array));
    set.row_bytes += array->row_bytes();
  }
}

void check_csr(const Part& part, const EdgeType& type) {
  const EdgePart& edges = part.edges(type);
  if (part.by != End::destination || !edges.csr) {
    refuse_parts(
        "sampling follows the edges that lead to a node, so partition the graph by destination and "
        "with CSR: --by dst --csr, or by=\"dst\", csr=True");
  }
  const auto has = [](const Array& array, std::int64_t rows) {
    return std::ssize(array.values<std::int64_t>()) == rows;
  };
  const std::int64_t count = edges.book.size(part.index);
  if (!has(edges.csr->indptr, part.nodes(type.destination).book.size(part.index) + 1) ||
      !has(edges.csr->indices, count) || !has(edges.csr->edges, count)) {
    refuse_parts(
        fmt::format("in part {}, the CSR of the {} has a wrong size", part.index, to_string(type)));
  }
}

}  // namespace

Catalog::Catalog(std::vector<Part> parts, bool with_names)
    : with_names_(with_names), parts_(std::move(parts)) {
  if (parts_.empty() || parts_[0].node_types.empty()) {
    refuse_parts("each rank must serve a part, so a graph needs at least as many parts as ranks");
  }
  std::ranges::sort(parts_, {}, &Part::index);
  for (const auto& [type, edges] : parts_[0].edge_types) {
    if (type.role != Role::message) continue;
    relations_.push_back(
        {type, set_of(type.source), set_of(type.destination), node_types() + relations_.size()});
  }
  sets_.resize(node_types() + relations_.size());
  description_ = describe(parts_[0]);
  for (const Part& part : parts_) {
    if (describe(part) != description_) {
      refuse_parts(fmt::format("parts {} and {} differ in their books or arrays", parts_[0].index,
                               part.index));
    }
    for (const auto& [type, nodes] : part.node_types) {
      hold_rows(sets_[set_of(type)], part.index, served(nodes), nodes_in_words(type));
    }
    for (const Relation& relation : relations_) {
      check_csr(part, relation.type);
      hold_rows(sets_[relation.set], part.index, part.edges(relation.type),
                to_string(relation.type));
    }
  }
}

const Part* Catalog::find(int part) const noexcept {
  const auto found = std::ranges::lower_bound(parts_, part, {}, &Part::index);
  return found != parts_.end() && found->index == part ? &*found : nullptr;
}

std::size_t Catalog::set_of(const std::string& node_type) const {
  parts_[0].nodes(node_type);
  const auto& types = parts_[0].node_types;
  return std::distance(types.begin(), types.find(node_type));
}

NodePart Catalog::served(NodePart nodes) const {
  if (!with_names_) nodes.names.reset();
  return nodes;
}

std::string Catalog::describe(const Part& part) const {
  std::string lines;
  const auto add_book = [&](const std::string& what, const RangeBook& book) {
    lines += fmt::format("\n{} {} in {} parts, {}", book.total(), what, book.parts(),
                         fingerprint(std::as_bytes(std::span(book.bounds()))));
  };
  const auto add_array = [&](const std::string& name, const std::optional<Array>& array) {
    if (array) lines += fmt::format(", {} of {}", name, format_of(*array).words());
  };
  for (const auto& [type, nodes] : part.node_types) {
    add_book(nodes_in_words(type), nodes.book);
    add_array("features", nodes.features);
    add_array("labels", nodes.labels);
    add_array("names", served(nodes).names);
    for (const auto& [name, array] : nodes.arrays) add_array('"' + name + '"', array);
  }
  for (const auto& [type, edges] : part.edge_types) {
    if (type.role != Role::message) continue;
    add_book(to_string(type), edges.book);
    add_array("features", edges.features);
    add_array("ids", edges.ids);
  }
  return lines;
}

}  // namespace rondo::graph::detail
