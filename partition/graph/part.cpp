#include <rondo/partition/graph/part.hpp>
#include <rondo/partition/graph/store/array.hpp>
#include <rondo/partition/graph/text/spelling.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

namespace rondo::graph {

std::span<const NodeId> Part::sources() const {
  return {reinterpret_cast<const NodeId*>(edge_index_->data()),
          static_cast<std::size_t>(edges().size(index_))};
}

std::span<const NodeId> Part::destinations() const {
  const auto first_row = sources();
  return {first_row.data() + first_row.size(), first_row.size()};
}

std::string Part::name(NodeId node) const {
  if (const int owner = nodes().owner(node); owner != index_) {
    throw Error(Code::invalid_argument,
                fmt::format("node {} is in part {}, not in part {}", node, owner, index_));
  }
  using Kind = detail::ElementType::Kind;
  const detail::ElementType type = node_names_->layout().type;
  const std::byte* name = node_names_->data() + (node - nodes().begin(index_)) * type.bytes;
  if (type.kind == Kind::text) {
    const std::u32string_view padded(reinterpret_cast<const char32_t*>(name),
                                     type.bytes / sizeof(char32_t));
    return detail::to_utf8(padded.substr(0, padded.find(U'\0')));
  }
  const std::int64_t bits = *reinterpret_cast<const std::int64_t*>(name);
  return type.kind == Kind::integer ? std::to_string(bits)
                                    : std::to_string(static_cast<std::uint64_t>(bits));
}

}  // namespace rondo::graph
