#include <rondo/collectives/algorithms/algorithms.hpp>

#include <fmt/core.h>

namespace rondo::detail {
namespace {

/// The bytes that one rank has for another, and those that it expects from it.
struct Intent {
  std::uint64_t out;
  std::uint64_t in;
};

std::string describe_intent(const Fingerprint& call, const Intent& intent, int peer) {
  const std::size_t unit = size_of(call.type);
  return fmt::format("{}, with {} for rank {} and room for {} from it", to_text(call),
                     intent.out / unit, peer, intent.in / unit);
}

/// Swaps `out` for `in` with one rank, which may be this one.
///
/// The two first state their intents if only they know the counts, or if the parts are so large
/// that a rank must not be sent all of them at once.
Task<> trade(Team& ranks, const CheckedCall& work, int peer, Buffer out, Buffer in) {
  constexpr std::size_t kUnaskedBytes = std::size_t{4} << 20U;
  const Intent own{out.size(), in.size()};
  Intent theirs{own.in, own.out};
  if (peer == ranks.rank()) {
    theirs = own;
  } else if (work.uneven || std::max(own.out, own.in) > kUnaskedBytes / ranks.size()) {
    co_await ranks.send(peer, bytes_of(own));
    co_await ranks.receive_into(peer, mutable_bytes_of(theirs));
  }
  if (theirs.out != own.in || theirs.in != own.out) {
    CallChecker& calls = ranks.exchange.calls;
    calls.mismatch(ranks.members[peer],
                   describe_intent(calls.call(), theirs, ranks.members[ranks.rank()]),
                   describe_intent(calls.call(), own, ranks.members[peer]));
  }
  if (peer == ranks.rank()) co_return copy_bytes(out, in.data);
  co_await ranks.transfer(peer, out, peer, in);
}

}  // namespace

/// In round k, two ranks meet if their numbers add up to k, modulo P.
Task<> pairwise_alltoall(Team& ranks, const CheckedCall& work) {
  for (int round = 0; round < ranks.size(); ++round) {
    const int peer = (round + ranks.size() - ranks.rank()) % ranks.size();
    co_await trade(ranks, work, peer, work.parts.of(work.input, peer),
                   work.output_parts.of(work.output, peer));
  }
}

Task<> pairwise_gather(Team& ranks, const CheckedCall& work) {
  if (ranks.rank() != work.root) co_return co_await trade(ranks, work, work.root, work.input, {});
  for (int distance = 1; distance < ranks.size(); ++distance) {
    const int peer = ranks.ahead(distance);
    co_await trade(ranks, work, peer, {}, work.parts.of(work.output, peer));
  }
  copy_bytes(work.input, work.parts.of(work.output, work.root).data);
}

Task<> pairwise_scatter(Team& ranks, const CheckedCall& work) {
  if (ranks.rank() != work.root) co_return co_await trade(ranks, work, work.root, {}, work.output);
  for (int distance = 1; distance < ranks.size(); ++distance) {
    const int peer = ranks.ahead(distance);
    co_await trade(ranks, work, peer, work.parts.of(work.input, peer), {});
  }
  copy_into(work.output, work.parts.of(work.input, work.root).data);
}

}  // namespace rondo::detail
