#pragma once
// Ranks note what they did and saw. Afterwards that is held against what was really done to them.
#include <cstdint>
#include <string>
#include <vector>

namespace rondo::soak {

/// A bit for each rank of a job.
using Ranks = std::uint64_t;
inline Ranks only(int rank) { return Ranks{1} << static_cast<unsigned>(rank); }
Ranks set_of(const std::vector<int>& ranks);

struct Entry {
  enum class Kind : char {
    joined = 'J',     ///< `value` is its process, in a real job.
    agreed = 'A',     ///< On `value`, among `ranks`.
    shrank = 'S',     ///< Without `ranks`.
    cancelled = 'C',  ///< It gave up a call, for no reason.
    strayed = 'M',    ///< It made another call than the rest.
    dawdled = 'D',    ///< It came to a call after the timeout.
    failed = 'E',     ///< It got an error, whose code is `value`, and which named `ranks`.
    left = 'L',       ///< It could not go on with `ranks`, its group.
    finished = 'F',   ///< After `value` operations.
    measured = 'U',   ///< `text` gives its memory and descriptors.
  };

  /// One line, without its end.
  std::string line() const;
  static Entry parse(const std::string& line);
  bool operator==(const Entry&) const = default;

  Kind kind = Kind::joined;
  int rank = 0;
  int epoch = 0;
  Ranks ranks = 0;
  std::int64_t value = 0;
  std::string text;
};
/// Each rank's entries are in order.
using Journal = std::vector<Entry>;

/// What was done to a job from outside.
struct Harm {
  Ranks killed = 0;
  Ranks cut_off = 0;     ///< Both ends of each link that was cut for good.
  bool delayed = false;  ///< Whether anything was held up, so that any rank may have been late.
};

/// Throws `std::logic_error` unless every error names ranks that were at fault, all ranks made the
/// same decisions, and each one went on to the end if it could.
void judge(const Journal& journal, int ranks, const Harm& harm);

/// What some jobs came to.
struct Totals {
  void add(const Journal& journal, const Harm& harm);
  std::string describe() const;

  std::int64_t jobs = 0;
  std::int64_t operations = 0;
  std::int64_t kills = 0;
  std::int64_t cuts = 0;
  std::int64_t mishaps = 0;
  std::int64_t errors = 0;
  std::int64_t shrinks = 0;
};

}  // namespace rondo::soak
