#pragma once
#include <rondo/runtime/transport/link.hpp>
#include <rondo/runtime/transport/tally.hpp>

#include <optional>
#include <string>
#include <vector>

// How a rank's end is told to the others.

namespace rondo::detail {

/// A frame that a peer must get whenever it first hears from this rank, even if that is only in its
/// farewell. A group's revocation is one: without it, the peer would blame this rank for leaving.
struct Notice {
  FrameKind kind = FrameKind::none;
  std::uint32_t detail = 0;
  std::uint64_t channel = 0;
  std::vector<std::byte> payload;

  FrameHeader header() const { return {.kind = kind, .detail = detail, .channel = channel}; }
};

struct Farewell {
  std::optional<Error> failure;
  Tally::Counts counts;
  std::vector<Notice> notices;
};

inline constexpr std::size_t kLongestFarewell = 32 * std::size_t{1024};
/// Leaves out the notices that do not fit.
std::vector<std::byte> encode_farewell(Farewell farewell);
Farewell decode_farewell(Bytes bytes);

/// An error, cut short enough for a frame.
std::vector<std::byte> encode_error(const Error& error);
Error decode_error(Bytes bytes);

/// What the others are told of a rank that said goodbye. If it failed, that is `Code::rank_lost`
/// whatever its error. If it failed because a third rank had gone, that one is blamed.
Error ending_of(int rank, const std::optional<Error>& failure);
/// The same for one that did not. `how` completes "rank 3 ...".
Error loss_of(int rank, const std::string& how);

}  // namespace rondo::detail
