#include <rondo/collectives/group/team.hpp>

namespace rondo::detail {

Task<> Team::transfer(int to, Buffer out, int from, Buffer in) {
  out = out.untyped();
  in = in.untyped();
  for (std::size_t start = 0; start < std::max(out.count, in.count); start += chunk_bytes) {
    if (start < out.count) co_await send(to, out.slice(start, chunk_bytes).bytes());
    if (start < in.count) co_await receive_into(from, in.slice(start, chunk_bytes).bytes());
  }
}

Task<> Team::fold_from(int from, Buffer values, const Reducer& reducer, bool comes_first) {
  const Bytes chunk = co_await receive(from, values.size());
  const std::byte* own = values.data;
  reducer(comes_first ? chunk.data() : own, comes_first ? own : chunk.data(), values);
  release(from);
}

}  // namespace rondo::detail
