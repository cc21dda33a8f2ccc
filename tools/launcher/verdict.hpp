#pragma once
#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace rondo::detail {

/// How a process ended.
struct ExitStatus {
  static ExitStatus from_wait_status(int status);
  /// Such as "exited with code 3" or "was killed by SIGSEGV (Segmentation fault)".
  std::string describe() const;

  int code = 0;             ///< As a shell gives it: 128 more than the signal, if there was one.
  int signal = 0;           ///< 0 if it exited.
  int lost_with_node = -1;  ///< The node whose launcher was lost before it told of this end.
  int lost_rank = -1;       ///< The rank whose loss it gave as the cause.
  bool was_evicted = false;
  bool has_left = false;  ///< In good order, on SIGTERM.
};

/// Such as "SIGTERM".
std::string signal_name(int signal);

/// Decides which rank to blame for a job's failure: the one that failed first.
///
/// That is not always the first one seen. A dying process closes its sockets before its parent
/// hears, so a neighbour can notice, exit and be seen sooner. A rank that says whom it lost gives
/// way to that rank. One that cannot say, because it is no program of rondo's, usually
/// exits with 1, so a 1 gives way to any other failure that is seen right after it.
class JobVerdict {
 public:
  using Time = std::chrono::steady_clock::time_point;
  struct Failure {
    int rank;
    ExitStatus ending;
    Time seen;
  };
  static constexpr std::chrono::milliseconds kRightAfter{100};

  /// Call it in the order in which ranks are seen to end.
  void record(int rank, ExitStatus ending, Time seen);
  std::optional<Failure> first_failure() const;
  /// Whether that rank has lost another, whose own end has not been seen yet.
  bool awaits_cause() const;
  /// The other ranks that have failed, in rising order.
  std::vector<int> later_failures() const;

 private:
  std::map<int, Failure> ended_;  // By rank, and those that ended well too.
  std::optional<int> first_;      // Before loss notes are followed.
};

}  // namespace rondo::detail
