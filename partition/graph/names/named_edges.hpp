#pragma once
#include <rondo/partition/graph/names/batches.hpp>

namespace rondo::graph::detail {

/// What the names of all nodes are taken to be. Reading starts with the first kind, and starts
/// again with a later one when a name does not fit.
enum class NameKind : std::uint8_t { integer, unsigned_integer, text };

/// The edges that a rank has read, with their nodes still under their names.
struct NamedEdges {
  NamedEdges(NameKind name_kind, const std::filesystem::path& scratch, std::size_t cache_bytes)
      : kind(name_kind), integers(scratch), texts(scratch, cache_bytes) {}

  NameKind kind;
  EdgeSpool integers;  ///< For both kinds of integer, bit for bit.
  NameBatches<std::string> texts;
};

}  // namespace rondo::graph::detail
