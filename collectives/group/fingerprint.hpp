#pragma once
#include <rondo/collectives/group/request.hpp>
#include <rondo/collectives/kernels/definition.hpp>

#include <cstdint>
#include <string>

namespace rondo::detail {

/// The fingerprint of a collective call: all that its members must agree on. Every frame of the
/// call carries it.
struct Fingerprint {
  static Fingerprint of(const Request& request) noexcept;
  bool operator==(const Fingerprint& other) const noexcept {
    return std::memcmp(this, &other, sizeof other) == 0;
  }
  std::uint64_t bytes() const { return count * size_of(type); }

  Operation operation : 4 = Operation::barrier;
  DataType type : 4 = DataType::bytes;
  std::uint8_t reduction : 4 = 0;  ///< One more than the built-in one, or 0.
  Algorithm algorithm : 4 = Algorithm::automatic;
  /// In bytes for a type of the user's. Zero where only pairs of members know their counts.
  std::uint64_t count : 48 = 0;
  /// Or else a hash of a list that all members have, or the number of buffers in an average.
  std::int32_t root = 0;
  std::uint8_t uneven = 0;
  std::uint32_t definition : kDefinitionBits = 0;  ///< Of a type of the user's.
};
static_assert(sizeof(Fingerprint) == 16);

std::string name_of(Operation operation);
/// Such as "allreduce(sum) of 1000 float32".
std::string to_text(const Fingerprint& call);

}  // namespace rondo::detail
