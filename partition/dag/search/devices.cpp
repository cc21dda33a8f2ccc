#include <rondo/partition/dag/error.hpp>
#include <rondo/partition/dag/search/devices.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>

namespace rondo::dag::detail {

Devices::Devices(const std::vector<Bytes>& memory, int count) : count_(count) {
  const int listed = static_cast<int>(memory.size());
  if (count < 0) throw Error(Code::invalid_argument, "the number of devices is negative");
  if (listed > 1 && count != 0 && count != listed) {
    throw Error(Code::invalid_argument,
                fmt::format("--devices is {}, but --memory has {} sizes", count, listed));
  }
  if (count == 0) count_ = listed > 1 ? listed : kAnyNumber;
  if (std::ranges::adjacent_find(memory, std::not_equal_to()) == memory.end()) {
    sizes_ = {memory.empty() ? kNoLimit : memory.front()};
    return;
  }
  if (listed > 64) {
    throw Error(Code::invalid_argument,
                fmt::format("at most 64 devices can differ in memory, not {}", listed));
  }
  // They are taken from the back, so of two equal devices the one listed first goes last.
  places_.resize(listed);
  std::iota(places_.begin(), places_.end(), 0);
  std::ranges::sort(places_, std::greater(), [&](int i) { return std::pair(memory[i], i); });
  for (const int place : places_) sizes_.push_back(memory[place]);
}

bool Devices::take_smallest(std::uint64_t& which, Bytes need) const {
  for (int i = count_ - 1; i >= 0; --i) {
    const std::uint64_t bit = std::uint64_t{1} << i;
    if ((which & bit) == 0 && sizes_[i] >= need) {
      which |= bit;
      return true;
    }
  }
  return false;
}

bool Devices::leaves_no_smaller(std::uint64_t a, std::uint64_t b) const {
  // The k-th largest that `a` took must be no larger than the k-th largest that `b` took.
  for (; a != 0; a &= a - 1, b &= b - 1) {
    if (std::countr_zero(a) < std::countr_zero(b)) return false;
  }
  return true;
}

std::optional<std::vector<int>> Devices::assign(const std::vector<Measure>& parts) const {
  std::vector<int> devices;
  Taken taken;
  for (const Measure& part : parts) {
    const Taken earlier = taken;
    if (!take(taken, part.memory.total())) return std::nullopt;
    devices.push_back(are_alike() ? earlier.count
                                  : places_[std::countr_zero(taken.which ^ earlier.which)]);
  }
  return devices;
}

Bytes Devices::size_of(int device) const {
  return are_alike() ? largest() : sizes_[std::ranges::find(places_, device) - places_.begin()];
}

}  // namespace rondo::dag::detail
