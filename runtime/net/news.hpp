#pragma once
#include <rondo/runtime/base/rank_set.hpp>
#include <rondo/runtime/net/delivery_counter.hpp>
#include <rondo/runtime/net/frame.hpp>
#include <rondo/runtime/wire/codec.hpp>

#include <map>

// What ranks tell each other of those that have gone.

namespace rondo {

template <>
struct Wire<detail::RankSet> {
  using Runs = std::vector<detail::RankSet::Run>;
  static Runs to_wire(const detail::RankSet& ranks) { return ranks.runs(); }
  static detail::RankSet from_wire(Runs runs) { return detail::RankSet(std::move(runs)); }
};

namespace detail {

/// A frame that ranks must get whenever they first hear from its sender, even if that is only of
/// its end. A group's revocation is one: without it, they would blame the sender for leaving.
struct Notice {
  int origin = 0;
  std::array<std::byte, sizeof(FrameHeader)> header{};
  std::vector<std::byte> payload;
  std::int64_t precedence = 0;  ///< On one channel, a notice replaces those with less.
  RankSet audience;             ///< Those that may not have it yet.
};

struct News {
  RankSet finished;
  /// What each rank that failed has said, as others should hear it.
  std::map<int, Error> failures;
  /// What some rank has concluded of each that vanished. It may be only their link that is cut.
  std::map<int, Error> rumours;
  std::vector<Notice> notices;
};

/// A rank's last word to one other.
struct ExitRecord {
  News news;
  DeliveryCounter::Counts counts;
};

/// Drops the ranks from `numbered` on, which are newcomers that this rank has yet to learn of.
/// Throws `Code::protocol` for a negative one.
void keep_known(RankSet& ranks, int numbered);

/// An error, cut short enough that several fit in a frame.
Error shortened(const Error& error);

/// What the others are told of a rank that has ended. If it failed, that is `Code::rank_lost`
/// whatever its error. If it failed because a third rank had gone, that one is blamed.
Error ending_of(int rank, const std::optional<Error>& failure);
/// The same for one that vanished. `how` completes "rank 3 ...".
Error loss_of(int rank, const std::string& how);

}  // namespace detail
}  // namespace rondo
