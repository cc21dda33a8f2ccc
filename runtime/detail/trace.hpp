#pragma once
#include <rondo/runtime/time.hpp>

#include <cstdint>
#include <map>
#include <string>

namespace rondo::detail {

class Loop;

/// Writes one rank's share of a job's timeline, in the JSON trace format that Perfetto opens.
///
/// All ranks write to one file, each under a lock and each leaving it whole, so it can be opened
/// after a crash. The first to find another job's timeline there starts it anew.
class Tracer {
 public:
  /// `origin` is the rank's time at which the job's timeline begins. Throws if the file cannot be
  /// written.
  Tracer(const Loop& loop, int rank, std::string path, std::uint64_t job, Duration origin);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer();

  Duration now() const;
  /// The row of the running fiber.
  int row();
  void record(int row, const std::string& name, Duration start);

 private:
  void flush();
  void flush_or_warn() noexcept;

  const Loop& loop_;
  int rank_;
  std::string path_;
  std::string opening_;
  Duration origin_;
  Duration flushed_at_{};
  std::map<std::string, int> rows_;
  std::string events_;
};

/// Puts its own lifetime on the timeline. With no tracer it costs one test.
class Span {
 public:
  template <class Name>
  Span(Tracer* tracer, Name name) : tracer_(tracer) {
    if (tracer != nullptr) [[unlikely]] {
      name_ = name();
      row_ = tracer->row();
      start_ = tracer->now();
    }
  }
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  ~Span() {
    if (tracer_ != nullptr) [[unlikely]] {
      tracer_->record(row_, name_, start_);
    }
  }

 private:
  Tracer* tracer_;
  int row_ = 0;
  Duration start_{};
  std::string name_;
};

}  // namespace rondo::detail
