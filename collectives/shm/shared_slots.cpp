#include <rondo/collectives/shm/arena.hpp>
#include <rondo/collectives/shm/shared_slots.hpp>

namespace rondo::detail {
namespace {

/// Where a member's buffers are.
struct Whereabouts {
  ArenaPlace input;
  ArenaPlace output;
  bool is_lent = false;
};

/// Counts a member among those that must be woken. A post that did not see it is seen by it.
class Sleeper {
 public:
  explicit Sleeper(std::atomic<int>& sleepers) : sleepers_(sleepers) { ++sleepers_; }
  Sleeper(const Sleeper&) = delete;
  Sleeper& operator=(const Sleeper&) = delete;
  ~Sleeper() { --sleepers_; }

 private:
  std::atomic<int>& sleepers_;
};

}  // namespace

Task<> SharedSlots::open() {
  Network& network = *engine_.network;
  engine_.services.get<ArenaLoans>(network).forget_lost();
  // A member can wake another only through a link, which is up on both sides once a chunk has
  // passed.
  for (int distance = 1; distance < team_.size(); ++distance) {
    network.router.open(team_.members[team_.ahead(distance)]);
  }
  for (int distance = 1; distance < team_.size(); ++distance) {
    co_await team_.notify(team_.ahead(distance));
  }
  for (int distance = 1; distance < team_.size(); ++distance) {
    co_await team_.notified_by(team_.behind(distance));
  }

  const std::size_t bytes = sizeof(Front) + team_.size() * kSlots * kStride;
  std::shared_ptr<SharedMemory> memory;
  std::uint64_t id = 0;
  if (team_.rank() == 0) {
    memory = network.make_memory(bytes);
    id = memory->id();
    for (int member = 1; member < team_.size(); ++member) {
      network.share(team_.members[member], memory);
      co_await team_.send(member, bytes_of(id));
    }
  } else {
    co_await team_.receive_into(0, mutable_bytes_of(id));
    memory = co_await network.take(team_.members[0], id);
  }
  region_ = memory->map(0, bytes, Region::Access::write);
  memory_ = region_->bytes().data();
  loans_.resize(team_.size());
}

void SharedSlots::check(int member) {
  const Head& theirs = head(member, posted_);
  team_.exchange.calls.check(team_.members[member], theirs.number, theirs.call);
}

Step SharedSlots::await_others() {
  awaited_ = posted_;
  team_.exchange.compares_with(team_.size());
  const bool may_spin = !engine_.host.is_due_a_turn();
  int distance = 1;
  for (; may_spin && distance < team_.size(); ++distance) {
    const int member = team_.behind(distance);
    const Flag& flag = head(member, posted_).step;
    if (!has_reached(flag, posted_) && !engine_.host.spin_until(flag, posted_)) break;
    check(member);
  }
  // A fence is cheap only now that the post has had time to leave.
  full_fence();
  const bool all_came = distance == team_.size();
  if (!all_came || front().sleepers.load(std::memory_order_relaxed) > 0) {
    engine_.network->wake(team_.members);
  }
  if (all_came) return {};
  return sleep_for_others(distance);
}

Task<> SharedSlots::sleep_for_others(int first) {
  const Sleeper sleeper(front().sleepers);
  for (int distance = first; distance < team_.size(); ++distance) {
    const int member = team_.behind(distance);
    const Flag& flag = head(member, posted_).step;
    if (distance == first || !has_reached(flag, posted_)) {
      co_await team_.exchange.wait_for(team_.members[member], flag, posted_);
    }
    check(member);
  }
}

Task<bool> SharedSlots::lend(Buffer input, Buffer output, bool willing) {
  auto& arenas = engine_.services.get<ArenaLoans>(*engine_.network);
  Whereabouts own;
  if (willing && input.count > 0) own.input = find_in_arena(input.data);
  if (willing && output.count > 0) own.output = find_in_arena(output.data);
  // An empty buffer is anywhere.
  own.is_lent = willing && (input.count == 0 || own.input.arena != 0) &&
                (output.count == 0 || own.output.arena != 0);
  for (const int member : team_.members) {
    if (own.is_lent && input.count + output.count > 0 && member != engine_.id) {
      arenas.share_with(member);
    }
  }
  std::memcpy(next_slot(sizeof own), &own, sizeof own);
  co_await meet();

  const auto whereabouts_of = [this](int member) {
    Whereabouts theirs;
    std::memcpy(&theirs, slot(member, sizeof theirs), sizeof theirs);
    return theirs;
  };
  for (int distance = 1; distance < team_.size(); ++distance) {
    own.is_lent &= whereabouts_of(team_.behind(distance)).is_lent;
  }
  for (int distance = 1; own.is_lent && distance < team_.size(); ++distance) {
    const int member = team_.behind(distance);
    const Whereabouts theirs = whereabouts_of(member);
    if (const std::uint64_t arena = std::max(theirs.input.arena, theirs.output.arena); arena != 0) {
      co_await arenas.borrow(team_.members[member], arena);
    }
    const auto map = [&](const ArenaPlace& place, std::shared_ptr<const Region>& region) {
      region = place.arena != 0 ? arenas.map(team_.members[member], place) : nullptr;
      return region ? region->bytes().data() + place.offset : nullptr;
    };
    Loan& loan = loans_[member];
    loan.input = map(theirs.input, loan.regions[0]);
    loan.output = map(theirs.output, loan.regions[1]);
  }
  loans_[team_.rank()] = {{}, input.data, output.data};
  co_return own.is_lent;
}

/// A member may fail, and its caller reuse the buffers, at any moment. Its second post shows that
/// it was still in the call when it saw that everyone had stopped reading.
Task<> SharedSlots::take_back() {
  for (Loan& loan : loans_) loan.regions = {};
  co_await meet();
  co_await meet();
}

}  // namespace rondo::detail
