#include <rondo/runtime/net/delivery_counter.hpp>
#include <rondo/runtime/wire/stream.hpp>

#include <fmt/core.h>

namespace rondo::detail {
namespace {

std::optional<Error> dropped_between(int sender, int receiver, const DeliveryCounter::Counts& sent,
                                     const DeliveryCounter::Counts& taken,
                                     const std::type_info* last) {
  const auto less = [](std::uint64_t a, std::uint64_t b) { return a - std::min(a, b); };
  // A revocation reports the loss of what is still on its way. The sender may not have heard of it,
  // so what a revoked communicator did deliver counts too, if that explains more.
  const std::uint64_t count =
      std::min(less(sent.sent, taken.taken),
               less(less(sent.sent, sent.sent_in_vain), less(taken.taken, taken.taken_in_vain)));
  if (count == 0) return std::nullopt;
  return Error(Code::stopped,
               fmt::format("rank {} ended without receiving {} {} that rank {} had sent it{}",
                           receiver, count, count == 1 ? "message" : "messages", sender,
                           last != nullptr ? "; the last was a tell of " + name_of(*last) : ""),
               {receiver});
}

}  // namespace

std::optional<Error> DeliveryCounter::undelivered(int rank, int peer) const {
  return dropped_between(rank, peer, own, theirs, last_told);
}

std::optional<Error> DeliveryCounter::untaken(int rank, int peer) const {
  return dropped_between(peer, rank, peer == rank ? own : theirs, own, nullptr);
}

}  // namespace rondo::detail
