#include <rondo/collectives/shm/single_copy.hpp>

#include <sys/uio.h>
#include <unistd.h>

#include <random>

namespace rondo::detail {
namespace {

struct Offer {
  int process = 0;  // Or 0 for no offer.
  std::byte* input = nullptr;
  // In another pid namespace, that number is some other process, which does not hold the token.
  std::uint64_t* token_at = nullptr;
  std::uint64_t token = 0;
};

bool read_from(const Offer& offer, std::size_t offset, const Buffer& place) {
  std::uint64_t token = 0;
  const std::array here{iovec{&token, sizeof token}, iovec{place.data, place.size()}};
  const std::array there{iovec{offer.token_at, sizeof token},
                         iovec{offer.input + offset, place.size()}};
  const ssize_t count = ::process_vm_readv(offer.process, here.data(), 2, there.data(), 2, 0);
  return count == static_cast<ssize_t>(sizeof token + place.size()) && token == offer.token;
}

}  // namespace

Task<> SingleCopy::move(Operation operation, std::size_t bytes, const Buffer* input,
                        const std::function<void(Read)>& once,
                        const std::function<Task<>()>& twice) {
  // A trial is two calls of each way, of which the first warms the caches.
  Contest& contest = contests_[{operation, std::bit_width(bytes)}];
  const int call = is_refused_ ? -1 : contest.calls++;
  const bool is_timed = call == 1 || call == 3;
  if (is_timed) co_await team_.slots->meet();
  const Duration began = is_timed ? Loop::current().now() : Duration();

  bool is_done = call == 0 || call == 1 || (call > 3 && contest.is_quicker);
  if (is_done) is_done = co_await try_once(input, once);
  if (!is_done) co_await twice();

  if (!is_timed) co_return;
  co_await team_.slots->meet();
  const Duration time = Loop::current().now() - began;
  if (call == 1) contest.time = is_done ? time : forever;
  if (call == 3) contest.is_quicker = co_await all_agree(contest.time < time * 9 / 10);
}

Task<bool> SingleCopy::try_once(const Buffer* input, const std::function<void(Read)>& once) {
  SharedSlots& slots = *team_.slots;
  if (token_ == 0) token_ = std::uint64_t{std::random_device()()} << 32U | std::random_device()();
  const Offer own = input != nullptr ? Offer{::getpid(), input->data, &token_, token_} : Offer();
  std::memcpy(slots.next_slot(sizeof own), &own, sizeof own);
  co_await slots.meet();
  std::array<Offer, SharedSlots::kMostMembers> offers;
  for (int member = 0; member < team_.size(); ++member) {
    std::memcpy(&offers[member], slots.slot(member, sizeof own), sizeof own);
    if (offers[member].process == 0) co_return false;
  }

  bool has_read = true;
  once([&](int member, std::size_t offset, const Buffer& place) {
    has_read = has_read && (place.count == 0 || read_from(offers[member], offset, place));
  });
  has_read = co_await all_agree(has_read);
  co_await slots.meet();  // As in `SharedSlots::take_back`.
  is_refused_ = !has_read;
  co_return has_read;
}

Task<bool> SingleCopy::all_agree(bool own) {
  *team_.slots->next_slot(1) = std::byte{own};
  co_await team_.slots->meet();
  for (int member = 0; member < team_.size(); ++member) {
    own = own && *team_.slots->slot(member, 1) != std::byte{};
  }
  co_return own;
}

}  // namespace rondo::detail
