#pragma once
#include <rondo/runtime/time.hpp>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace rondo::detail {

class Fiber;
class Loop;

/// Writes one rank's share of a job's timeline, in the JSON trace format that Perfetto opens.
///
/// All ranks write to one file, each under a lock and each leaving it whole, so it can be opened
/// after a crash. The first to find another job's timeline there starts it anew.
///
/// Jobs that run at once therefore need a file each. Across machines, times agree only as well as
/// the hosts' clocks. A write that fails after the start gives one warning, and leaves the file
/// valid.
class Tracer {
 public:
  /// `origin` is the rank's time at which the job's timeline begins. Throws if the file cannot be
  /// written.
  Tracer(const Loop& loop, int rank, const std::string& path, std::uint64_t job, Duration origin);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer();

  /// Opens a span of the running fiber, and gives that fiber. Its spans must nest.
  const Fiber* begin(const std::string& name);
  void end(const Fiber* fiber);
  /// Writes out events that have waited for a while, so that a rank that hangs and is killed loses
  /// few. Gives the rank's time at which to call it again.
  Duration flush_when_due();

 private:
  /// Fibers of one name may run side by side, so each borrows a row while it has spans open.
  struct Loan {
    std::vector<int>* spare_rows = nullptr;
    int row = 0;
    int open_spans = 0;
  };

  Loan borrow_row(const std::string& name);
  void record(char phase, int row, const std::string& fields);
  void flush();
  void flush_or_warn() noexcept;

  const Loop& loop_;
  int rank_;
  std::string path_;
  std::string opening_;
  Duration origin_;
  Duration flush_due_ = forever;
  int rows_ = 0;
  std::map<std::string, std::vector<int>> spare_rows_;
  std::map<const Fiber*, Loan> loans_;
  std::string events_;
  bool broken_ = false;
};

/// Puts its own lifetime on the timeline. With no tracer it costs one test.
class Span {
 public:
  template <class Name>
  Span(Tracer* tracer, Name name) : tracer_(tracer) {
    if (tracer != nullptr) [[unlikely]] {
      fiber_ = tracer->begin(name());
    }
  }
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  ~Span() {
    if (tracer_ != nullptr) [[unlikely]] {
      tracer_->end(fiber_);
    }
  }

 private:
  Tracer* tracer_;
  const Fiber* fiber_ = nullptr;
};

}  // namespace rondo::detail
