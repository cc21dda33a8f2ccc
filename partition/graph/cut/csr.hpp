#pragma once
#include <rondo/partition/graph/part.hpp>

#include <functional>

namespace rondo::graph::detail {

/// One end of a part's edges, and the book of its node type.
struct CsrSide {
  std::span<const NodeId> ids;
  const RangeBook& book;
};

/// Fills the arrays of `Csr`, which `make(name, rows)` gives, for edges whose `near` ends are all
/// in `part`. Beyond those it needs two bits for each node of the `far` type.
void build_csr(int part, CsrSide near, CsrSide far,
               const std::function<Array(const char*, std::int64_t)>& make);

}  // namespace rondo::graph::detail
