#pragma once
#include <rondo/collectives/group/team.hpp>

namespace rondo::detail {

/// A region in which the ranks of one node leave data for each other, with no frames and no loop.
///
/// Members move in steps. In each, a member fills its *slot*, `post`s it, and `await_others` to
/// post theirs. Slots are used in rotation, so a member may fill its next one before it has awaited
/// the others, and may use theirs until it has posted twice more.
///
/// A slot's head is one cache line, with its flag, the call's fingerprint, and a small payload.
///
/// To write a line that another core has only read is very slow on some processors: six times the
/// cost of the transfer, between two core groups of a Zen 4. So a slot passes to a member that has
/// just read it, and the only reader of some lines `claim`s them.
class SharedSlots {
 public:
  /// Every member reads every other's slot, and has a link to it.
  static constexpr int kMostMembers = 32;
  static constexpr std::size_t kSlotBytes = kMostMembers * kLargestElement;

  SharedSlots(Engine& engine, Team& team) : engine_(engine), team_(team) {}

  bool is_open() const noexcept { return region_ != nullptr; }
  /// All members call it together, before anything else.
  Task<> open();

  /// How much of a slot each member may have.
  std::size_t block_bytes() const noexcept {
    return std::min(team_.chunk_bytes, kStepBytes / team_.size() / kLine * kLine);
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

  /// `returns` is for a slot that its poster will be the last to read, and so should keep.
  void post(bool returns = false) noexcept {
    Head& next = head(team_.rank(), ++posted_);
    next.number = team_.exchange.calls.number();
    next.call = team_.exchange.calls.call();
    // A rank that has crashed in a simulation still unwinds, and no other may hear from it.
    if (!engine_.loop.abandoned()) next.step.store(posted_, std::memory_order_release);
    const int shift = shifts_[posted_ % shifts_.size()] + (returns ? 0 : 1);
    shifts_[(posted_ + kSlots) % shifts_.size()] = shift == team_.size() ? 0 : shift;
  }
  /// It must follow each post, as it also wakes the members that sleep. Throws if one has made
  /// another call.
  Step await_others();
  bool awaits_others() const noexcept { return awaited_ != posted_; }
  Step meet() {
    post();
    return await_others();
  }

  /// Spoils bytes of a slot that this member is done with, and no other reads.
  static void claim(std::byte* bytes, std::size_t size) noexcept {
#if defined(__x86_64__)
    if (__builtin_cpu_is("intel")) return;  // There it gains nothing, and costs up to a fifth.
#endif
    // Lines at either end may hold more.
    const std::size_t first = -reinterpret_cast<std::uintptr_t>(bytes) % kLine;
    for (std::size_t at = first; at + kLine <= size; at += kLine) bytes[at] = {};
  }
  /// Whether what is posted for all has but one reader.
  bool has_one_reader() const noexcept { return team_.size() == 2; }

  /// Whether every member's buffers are from the SharedAllocator. If so, the others may read them
  /// until `take_back`. It is for bulk, as smaller buffers gain less than their lines then cost.
  Task<bool> lend(Buffer input, Buffer output, bool willing = true);
  const std::byte* input_of(int member) const noexcept { return loans_[member].input; }
  const std::byte* output_of(int member) const noexcept { return loans_[member].output; }
  /// Returns only if no member left its call while its buffers were being read.
  Task<> take_back();

 private:
  static constexpr std::size_t kLine = 64;
  static constexpr std::size_t kSlots = 4;
  /// What a member posts at a time, so that its slots stay in its core's cache.
  static constexpr std::size_t kStepBytes = 128 * std::size_t{1024};
  static constexpr std::size_t kHeadBytes = 2 * kLine;             // Lines are fetched in pairs.
  static constexpr std::size_t kStride = kHeadBytes + kSlotBytes;  // Slots differ in cache sets.

  struct alignas(kHeadBytes) Head {
    Flag step;
    std::uint32_t number;
    Fingerprint call;
    std::array<std::byte, 32> small;
  };
  static_assert(offsetof(Head, small) + sizeof(Head::small) <= kLine);

  /// The start of the region. What a wait reads lies together, as a rank that shares its core finds
  /// each page anew after every switch.
  struct Front {
    alignas(kHeadBytes) std::atomic<int> sleepers;
    std::array<std::array<Head, kMostMembers>, kSlots> heads;
  };

  struct Loan {
    std::array<std::shared_ptr<const Region>, 2> regions;
    const std::byte* input = nullptr;
    const std::byte* output = nullptr;
  };

  Front& front() const noexcept { return *reinterpret_cast<Front*>(memory_); }
  int row(int member, std::uint64_t step) const noexcept {
    const int row = member - shifts_[step % shifts_.size()];
    return row < 0 ? row + team_.size() : row;
  }
  Head& head(int member, std::uint64_t step) const noexcept {
    return front().heads[step % kSlots][row(member, step)];
  }
  std::byte* payload(int member, std::uint64_t step, std::size_t bytes) const noexcept {
    if (bytes <= sizeof(Head::small)) return head(member, step).small.data();
    return memory_ + sizeof(Front) + (row(member, step) * kSlots + step % kSlots) * kStride;
  }
  void check(int member);
  Task<> sleep_for_others(int first);

  Engine& engine_;
  Team& team_;
  std::shared_ptr<Region> region_;
  std::byte* memory_ = nullptr;
  std::uint64_t posted_ = 0;
  std::uint64_t awaited_ = 0;
  std::array<int, 2 * kSlots> shifts_{};  // How far each step's slots have moved to the right.
  std::vector<Loan> loans_;
};

}  // namespace rondo::detail
