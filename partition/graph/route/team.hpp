#pragma once
#include <rondo/collectives/communicator.hpp>
#include <rondo/partition/graph/book.hpp>
#include <rondo/partition/graph/columns/format.hpp>
#include <rondo/partition/graph/options.hpp>
#include <rondo/runtime/runtime.hpp>
#include <rondo/runtime/wire/codec.hpp>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace rondo::graph::detail {

/// The ranks of one partitioning, as one of them sees it.
///
/// A bad line or a full disk strikes one rank, while the others wait for it or send to it. So such
/// a failure is not thrown where it happens. The rank keeps it, skips its further work but goes on
/// answering, and at the next `gather` every rank throws the same error.
class Team {
 public:
  Team(Communicator world, const PartitionOptions& options);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  Communicator& world() noexcept { return world_; }
  int rank() const { return world_.rank(); }
  int size() const { return world_.size(); }
  const PartitionOptions& options() const noexcept { return options_; }
  /// The size of a chunk such that a few to and from every rank fit in a fixed amount of memory.
  std::size_t chunk_bytes() const;

  /// Writes a line to the log, on rank 0.
  void say(const std::string& line);
  /// Names what the ranks do from now on, for the line of progress.
  void begin(std::string activity) { activity_ = std::move(activity); }
  void progress(std::int64_t done, std::int64_t total);

  /// Runs a job, unless this rank has failed, and keeps its failure. It may block.
  Task<> work(std::function<void()> job);
  /// The same for `job(first, count)` on each block of that many rows, a few blocks at a time.
  Task<> sweep(std::int64_t rows, std::function<void(std::int64_t, std::int64_t)> job);
  /// Says that jobs touch only memory from now on, which spares them the trip to another thread.
  void stay_on_loop(bool stay) noexcept { on_loop_ = stay; }
  bool on_loop() const noexcept { return on_loop_; }

  /// Keeps `failure`, unless there is an earlier one.
  void fail(const Error& failure);
  bool failed() const noexcept { return failure_.has_value(); }

  /// Gives every rank's value, or throws the failure of the lowest rank that has one.
  template <class T>
  Task<std::vector<T>> gather(const T& mine) {
    const std::vector<Buffer> all = co_await gather_bytes(rondo::detail::to_bytes(mine));
    std::vector<T> values;
    for (const Buffer& theirs : all) values.push_back(rondo::detail::from_bytes<T>(theirs));
    co_return values;
  }
  /// The rows of all ranks laid end to end, with a rank for a part. It throws as `gather` does, and
  /// so do the next two.
  Task<RangeBook> book_of(std::int64_t my_rows);
  /// Waits for all ranks.
  Task<> agree();
  /// Throws `Code::mismatch`, quoting the first line that differs, unless all ranks say the same.
  Task<> expect_same(std::string topic, std::string lines);

  /// Throws an error that every rank is throwing at this point.
  [[noreturn]] void throw_together(const Error& failure);
  [[noreturn]] void refuse(const std::string& bad_input);
  /// Whether that has happened, so that the ranks are still in step.
  bool failed_together() const noexcept { return failed_together_; }

 private:
  Task<std::vector<Buffer>> gather_bytes(Buffer mine);
  /// Writes over the line of progress, if there is one.
  void write(const std::string& text);

  Communicator world_;
  PartitionOptions options_;
  bool on_loop_ = false;
  std::optional<Error> failure_;
  bool failed_together_ = false;

  std::string activity_;
  Duration began_;
  Duration next_progress_;
  bool progress_shown_ = false;
};

}  // namespace rondo::graph::detail
