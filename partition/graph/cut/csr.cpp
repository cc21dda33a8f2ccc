#include <rondo/partition/graph/columns/naming.hpp>
#include <rondo/partition/graph/cut/csr.hpp>
#include <rondo/partition/graph/ids/marks.hpp>

#include <algorithm>
#include <numeric>

namespace rondo::graph::detail {

void build_csr(int part, CsrSide near, CsrSide far,
               const std::function<Array(const char*, std::int64_t)>& make) {
  const std::int64_t count = std::ssize(near.ids);
  const NodeId first_near = near.book.begin(part);
  const Array indptr_array = make(kCsrIndptr, near.book.size(part) + 1);
  const Array edges_array = make(kCsrEdges, count);
  const auto indptr = writable<std::int64_t>(indptr_array);
  const auto edges = writable<std::int64_t>(edges_array);

  // A counting sort. Filling from the back turns each node's end into its start.
  std::fill(indptr.begin(), indptr.end(), 0);
  for (const NodeId node : near.ids) ++indptr[node - first_near];
  std::partial_sum(indptr.begin(), indptr.end(), indptr.begin());
  for (std::int64_t edge = count; edge-- > 0;) edges[--indptr[near.ids[edge] - first_near]] = edge;

  const NodeId begin = far.book.begin(part);
  const NodeId end = far.book.end(part);
  Marks halo(0, far.book.total());
  for (const NodeId node : far.ids) {
    if (node < begin || node >= end) halo.mark(node);
  }
  halo.seal();
  const Array halo_array = make(kHaloNodes, halo.count());
  halo.list(0, writable<NodeId>(halo_array));

  const Array indices_array = make(kCsrIndices, count);
  const auto indices = writable<std::int64_t>(indices_array);
  for (std::int64_t i = 0; i < count; ++i) indices[i] = far.ids[edges[i]];
  for (std::int64_t& node : indices) {
    node = node >= begin && node < end ? node - begin : end - begin + halo.before(node);
  }
}

}  // namespace rondo::graph::detail
