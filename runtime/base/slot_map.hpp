#pragma once
#include <cstdint>
#include <vector>

namespace rondo::detail {

/// Gives objects ids by which they can be found at once, and never found once they are gone. An id
/// is never 0, and the first ones given are `first_id(0)`, `first_id(1)` and so on.
template <class T>
class SlotMap {
 public:
  static constexpr std::uint64_t first_id(std::uint32_t index) noexcept { return id(1, index); }
  /// Ids with one index are given in rising order.
  static constexpr std::uint32_t index_of(std::uint64_t id) noexcept {
    return static_cast<std::uint32_t>(id);
  }

  std::uint64_t insert(T& object) {
    std::uint32_t index = free_;
    if (index == kNone) {
      index = static_cast<std::uint32_t>(slots_.size());
      slots_.emplace_back();
    }
    Slot& slot = slots_[index];
    free_ = slot.next_free;
    slot.object = &object;
    return id(slot.generation, index);
  }

  void erase(std::uint64_t id) noexcept {
    const std::uint32_t index = index_of(id);
    Slot& slot = slots_[index];
    slot.object = nullptr;
    if (++slot.generation == 0) return;  // Its ids are used up.
    slot.next_free = free_;
    free_ = index;
  }

  T* find(std::uint64_t id) const noexcept {
    const std::uint32_t index = index_of(id);
    if (index >= slots_.size() || slots_[index].generation != id >> 32U) return nullptr;
    return slots_[index].object;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const Slot& slot : slots_) {
      if (slot.object != nullptr) visit(*slot.object);
    }
  }

 private:
  static constexpr std::uint32_t kNone = ~std::uint32_t{0};
  static constexpr std::uint64_t id(std::uint32_t generation, std::uint32_t index) noexcept {
    return std::uint64_t{generation} << 32U | index;
  }

  struct Slot {
    T* object = nullptr;
    std::uint32_t generation = 1;
    std::uint32_t next_free = kNone;
  };
  std::vector<Slot> slots_;
  std::uint32_t free_ = kNone;
};

}  // namespace rondo::detail
