#include <rondo/collectives/group/team.hpp>

namespace rondo::detail {

Task<> Team::transfer(int to, Buffer out, int from, Buffer in, Fold fold) {
  if (fold.reducer == nullptr) {
    out = out.untyped();
    in = in.untyped();
  }
  const std::size_t length = (in.count > 0 ? in : out).fitting(chunk_bytes);
  std::size_t sent = 0;
  for (std::size_t start = 0; start < in.count || sent < out.count; start += length) {
    for (; sent < std::min(out.count, start + lead() * length); sent += length) {
      co_await send(to, out.slice(sent, length).bytes());
    }
    if (start >= in.count) continue;
    const Buffer own = in.slice(start, length);
    if (fold.reducer == nullptr) {
      co_await receive_into(from, own.bytes());
      continue;
    }
    const std::byte* theirs = (co_await receive(from, own.size())).data();
    (*fold.reducer)(fold.comes_first ? theirs : own.data, fold.comes_first ? own.data : theirs,
                    own);
    release(from);
  }
}

}  // namespace rondo::detail
