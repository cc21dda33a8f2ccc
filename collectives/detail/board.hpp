#pragma once
#include <rondo/collectives/detail/team.hpp>

namespace rondo::detail {

/// A region in which the ranks of one node leave data for each other, with no frames and no loop.
///
/// Members move in steps. In each, a member fills its *slot*, `post`s it, and `await_others` to
/// post theirs. Slots are used in rotation, so a member may fill its next one before it has awaited
/// the others, and may use theirs until it has posted twice more.
///
/// A slot's first cache line has its flag, the call's fingerprint, and a small payload.
class Board {
 public:
  /// Every member reads every other's slot, and has a link to it.
  static constexpr int kMostMembers = 32;
  static constexpr std::size_t kSlotBytes = kMostMembers * kLargestElement;

  Board(Engine& engine, Team& team) : engine_(engine), team_(team) {}

  bool is_open() const noexcept { return region_ != nullptr; }
  /// All members call it together, before anything else.
  Task<> open();
  void close() noexcept;

  /// How much of a slot each member may have.
  std::size_t block_bytes() const noexcept {
    return std::min(team_.chunk_bytes, kSlotBytes / team_.size() / kLine * kLine);
  }

  /// Where this member's next post has its `bytes`.
  std::byte* next_slot(std::size_t bytes = kSlotBytes) const noexcept {
    return payload(team_.rank(), posted_ + 1, bytes);
  }
  /// The same for a member's latest post, and for the one before it.
  std::byte* slot(int member, std::size_t bytes = kSlotBytes) const noexcept {
    return payload(member, posted_, bytes);
  }
  std::byte* previous_slot(int member) const noexcept {
    return payload(member, posted_ - 1, kSlotBytes);
  }

  void post();
  /// Throws if one has made another call.
  Step await_others();
  Step meet() {
    post();
    return await_others();
  }

  /// Whether every member's buffers are from the SharedAllocator. If so, the others may read them
  /// until `take_back`. This takes a step, so it is for a call that is large on all members.
  Task<bool> lend(Buffer input, Buffer output, bool willing = true);
  const std::byte* input_of(int member) const noexcept { return loans_[member].input; }
  const std::byte* output_of(int member) const noexcept { return loans_[member].output; }
  /// Returns only if no member left its call while its buffers were being read.
  Task<> take_back();
  /// From this size on, that is worth a try.
  bool is_worth_lending(std::size_t bytes) const noexcept { return bytes >= team_.chunk_bytes; }

 private:
  static constexpr std::size_t kLine = 64;
  static constexpr std::size_t kSlots = 4;
  static constexpr std::size_t kHeadBytes = 2 * kLine;  // Lines are fetched in pairs.
  static constexpr std::size_t kStride = kHeadBytes + kSlotBytes;

  struct Head {
    Flag step;
    std::uint32_t number;
    Call call;
    std::array<std::byte, 32> small;
  };
  static_assert(sizeof(Head) == kLine);

  struct Loan {
    std::shared_ptr<Region> arena;
    const std::byte* input = nullptr;
    const std::byte* output = nullptr;
  };

  Head& head(int member, std::uint64_t step) const noexcept {
    return *reinterpret_cast<Head*>(memory_ + (member * kSlots + step % kSlots) * kStride);
  }
  std::byte* payload(int member, std::uint64_t step, std::size_t bytes) const noexcept {
    Head& start = head(member, step);
    if (bytes <= start.small.size()) return start.small.data();
    return reinterpret_cast<std::byte*>(&start) + kHeadBytes;
  }
  void check(int member);
  Task<> sleep_for_others(int first);

  Engine& engine_;
  Team& team_;
  std::shared_ptr<Region> region_;
  std::byte* memory_ = nullptr;
  std::uint64_t posted_ = 0;
  std::vector<Loan> loans_;
  bool shared_arena_ = false;
};

}  // namespace rondo::detail
