#include <rondo/collectives/detail/arena.hpp>
#include <rondo/collectives/detail/board.hpp>

namespace rondo::detail {
namespace {

/// Where a member's buffers are.
struct Whereabouts {
  std::uint64_t arena = 0;  ///< Its id, or 0 if the member has shared none.
  std::uint64_t input = 0;
  std::uint64_t output = 0;
  bool is_lent = false;
};

/// Counts a member among those that must be rung for. A post that did not see it is seen by it.
class Sleeper {
 public:
  explicit Sleeper(std::atomic<int>& sleepers) : sleepers_(sleepers) { ++sleepers_; }
  Sleeper(const Sleeper&) = delete;
  Sleeper& operator=(const Sleeper&) = delete;
  ~Sleeper() { --sleepers_; }

 private:
  std::atomic<int>& sleepers_;
};

/// An empty buffer is anywhere.
bool locate(const Buffer& buffer, Bytes arena, std::uint64_t& offset) {
  if (buffer.count == 0) return true;
  offset = reinterpret_cast<std::uintptr_t>(buffer.data) -
           reinterpret_cast<std::uintptr_t>(arena.data());
  return offset < arena.size();
}

}  // namespace

Task<> Board::open() {
  // A member can wake another only through a link, which is up on both sides once a chunk has
  // passed.
  for (int distance = 1; distance < team_.size(); ++distance) {
    engine_.router.open(team_.members[team_.ahead(distance)]);
  }
  for (int distance = 1; distance < team_.size(); ++distance) {
    co_await team_.notify(team_.ahead(distance));
  }
  for (int distance = 1; distance < team_.size(); ++distance) {
    co_await team_.notified_by(team_.behind(distance));
  }

  const std::size_t bytes = sizeof(Front) + team_.size() * kSlots * kStride;
  std::shared_ptr<Region> region;
  std::uint64_t id = 0;
  if (team_.rank() == 0) {
    region = engine_.router.make_region(bytes);
    id = region->id();
    for (int member = 1; member < team_.size(); ++member) {
      engine_.router.share(team_.members[member], region);
      co_await team_.send(member, bytes_of(id));
    }
    region->close_file();
  } else {
    co_await team_.receive_into(0, mutable_bytes_of(id));
    region = engine_.router.take(team_.members[0], id, Region::Access::write);
    if (region->bytes().size() != bytes) {
      throw Error(Code::protocol, "the shared memory has the wrong size", {team_.members[0]});
    }
  }
  memory_ = region->bytes().data();
  region_ = std::move(region);
  loans_.resize(team_.size());
}

void Board::close() noexcept {
  region_.reset();
  loans_.clear();
}

void Board::check(int member) {
  const Head& theirs = head(member, posted_);
  team_.exchange.check(team_.members[member], theirs.number, theirs.call);
}

Step Board::await_others() {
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
    engine_.router.ring(team_.members);
  }
  if (all_came) return {};
  return sleep_for_others(distance);
}

Task<> Board::sleep_for_others(int first) {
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

Task<bool> Board::lend(Buffer input, Buffer output, bool willing) {
  Whereabouts own;
  const std::shared_ptr<Region>* arena = shared_arena();
  const Bytes memory = arena != nullptr ? (*arena)->bytes() : Bytes();
  own.is_lent = willing && locate(input, memory, own.input) && locate(output, memory, own.output);
  if (own.is_lent && input.count + output.count > 0) {
    own.arena = (*arena)->id();
    for (const int member : team_.members) {
      if (!shared_arena_ && member != engine_.id) engine_.router.share(member, *arena);
    }
    shared_arena_ = true;
  }
  std::memcpy(next_slot(sizeof own), &own, sizeof own);
  co_await meet();

  bool all_are_lent = own.is_lent;
  for (int distance = 1; distance < team_.size(); ++distance) {
    const int member = team_.behind(distance);
    Whereabouts theirs;
    std::memcpy(&theirs, slot(member, sizeof theirs), sizeof theirs);
    all_are_lent &= theirs.is_lent;
    if (theirs.arena == 0) continue;
    Loan& loan = loans_[member];
    if (!loan.arena) {
      loan.arena = engine_.router.take(team_.members[member], theirs.arena, Region::Access::read);
    }
    loan.input = loan.arena->bytes().data() + theirs.input;
    loan.output = loan.arena->bytes().data() + theirs.output;
  }
  loans_[team_.rank()] = {nullptr, input.data, output.data};
  co_return all_are_lent;
}

/// A member may fail, and its caller reuse the buffers, at any moment. Its second post shows that
/// it was still in the call when it saw that everyone had stopped reading.
Task<> Board::take_back() {
  co_await meet();
  co_await meet();
}

}  // namespace rondo::detail
