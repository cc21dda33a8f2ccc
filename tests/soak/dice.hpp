#pragma once
#include <cstdint>

namespace rondo::soak {

inline std::uint64_t hash(std::uint64_t a, std::uint64_t b) {
  std::uint64_t bits = (a ^ a >> 31U) * 0xd6e8'feb8'6659'fd93U + b + 1;
  bits = (bits ^ bits >> 32U) * 0xd6e8'feb8'6659'fd93U;
  bits = (bits ^ bits >> 32U) * 0xd6e8'feb8'6659'fd93U;
  return bits ^ bits >> 32U;
}

/// Chance that is cheap to make and to copy, and the same wherever its seed is.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : seed_(seed) {}

  std::uint64_t bits() { return hash(seed_, ++throws_); }
  int below(int limit) { return static_cast<int>(bits() % limit); }
  /// Never, for 0.
  bool one_in(int odds) { return odds > 0 && below(odds) == 0; }
  /// Up to `most`, and as likely in any of the `octaves` below it as in another.
  int spread(int most, int octaves) { return below((most >> below(octaves)) + 1); }
  Dice fork() { return Dice(bits()); }

 private:
  std::uint64_t seed_;
  std::uint64_t throws_ = 0;
};

}  // namespace rondo::soak
