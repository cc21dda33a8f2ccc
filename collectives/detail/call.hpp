#pragma once
#include <rondo/collectives/detail/buffer.hpp>

#include <array>
#include <cstdint>
#include <string>

namespace rondo::detail {

/// The numbers travel between ranks.
enum class Operation : std::uint8_t { barrier, allreduce, broadcast, allgather };

/// The fingerprint of a collective call: all that its members must agree on. Every frame of the
/// call carries it.
struct Call {
  static Call of(Operation operation, const Buffer& buffer, const Reducer& reducer = {},
                 int root = 0) {
    const auto reduction = reducer.built_in ? static_cast<int>(*reducer.built_in) + 1 : 0;
    return {operation,
            buffer.type,
            static_cast<std::uint8_t>(reduction),
            0,
            root,
            buffer.type == ElementType::other ? buffer.bytes().size() : buffer.count};
  }
  bool operator==(const Call&) const = default;
  std::uint64_t bytes() const noexcept {
    constexpr std::array kSizes{1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
    return count * kSizes[static_cast<std::size_t>(type)];
  }

  Operation operation = Operation::barrier;
  ElementType type = ElementType::other;
  std::uint8_t reduction = 0;  ///< One more than the built-in one, or 0.
  std::uint8_t unused = 0;
  std::int32_t root = 0;
  std::uint64_t count = 0;  ///< In bytes for a type of the user's.
};
static_assert(sizeof(Call) == 16);

std::string name_of(Operation operation);
/// Such as "allreduce(sum) of 1000 float32".
std::string to_text(const Call& call);

}  // namespace rondo::detail
