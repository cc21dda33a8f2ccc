#pragma once
#include <rondo/runtime/error.hpp>

#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

namespace rondo::detail {

/// Failures that a rank's program has not been told of, because nobody was waiting when they came:
/// that of work which was started and forgotten, or of a tell that met a stopped actor. One that is
/// still here when the rank ends fails the rank. Any thread may call.
class UnobservedErrors {
 public:
  /// To observe one failure is to know of all that have its cause.
  struct Cause {
    /// That a rank has finished before it took what it was sent.
    static Cause end_of(int rank) noexcept { return {rank, 0}; }
    static Cause actor(int rank, std::uint64_t id) noexcept { return {rank, id}; }
    /// An error that names ranks is shared by all calls that it fails. Any other is `work`'s own.
    static Cause of(const Error& error, std::uint64_t work) noexcept;
    bool operator==(const Cause&) const = default;

    int kind;  ///< A rank, or below 0.
    std::uint64_t subject;
  };

  /// Says of `error` that it is that of work which nobody waited for.
  static Error of_forgotten_work(const Error& error);

  /// False if there is nothing new in it.
  bool add(Cause cause, const Error& error);
  void observe(Cause cause);
  /// For an error that names ranks.
  void observe(const Error& error) { observe(Cause::of(error, ~std::uint64_t{0})); }
  std::optional<Error> first() const;

 private:
  static constexpr std::size_t kMostKept = 1024;

  mutable std::mutex mutex_;
  std::vector<std::pair<Cause, Error>> waiting_;
  std::vector<Cause> observed_;  // The latest, as more failures may come of them.
};

}  // namespace rondo::detail
