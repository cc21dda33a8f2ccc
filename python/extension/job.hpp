#pragma once
#include <rondo/runtime/concurrency.hpp>

#include <list>
#include <map>
#include <memory>

#include "call.hpp"

namespace rondo::python {

/// What runs Python code for a rank, and so must end before Python does.
class Executor {
 public:
  virtual ~Executor() = default;
  /// As a job ends in good order. The rank can still be used.
  virtual void finish_work() = 0;
  virtual bool has_work() const = 0;
  /// Whether SIGTERM has made it begin to finish.
  virtual bool is_terminating() const = 0;
  /// The BackgroundRank is about to go.
  virtual void leave_rank() = 0;
  /// Is called without the GIL.
  virtual void shut_down() = 0;
};

/// This process's rank in one job. The GIL guards it, and the rank's own thread never sees it.
///
/// It keeps each call until that has ended, so Python may drop a `Work` or an array at any time.
/// A child of `fork` can neither use it nor end it: the rank's thread is not there.
class Job : public std::enable_shared_from_this<Job> {
 public:
  /// `store` is None, or has `set(key, value)` and `get(key)`.
  Job(Options options, nb::object store);

  /// Waits for the other ranks, and gives the group of them all.
  Communicator join();
  /// Waits for the unfinished calls, except receives, and ends the rank. With a `failure` it
  /// cancels them all, and the other ranks are told why.
  ///
  /// With `at_exit` and no failure, the rank lasts until Python has ended. The process may be
  /// exiting with an error, and launchers blame whichever rank does so first. See `end_ranks`.
  void close(const std::optional<Error>& failure, bool at_exit = false);

  bool is_newcomer() const noexcept { return is_newcomer_; }
  const BackgroundRank& rank() const { return rank_.value(); }
  bool is_usable() const noexcept { return while_open_ && !process_.is_inherited(); }
  /// Throws unless the rank can be used. `run` does so too.
  void check_usable() const;

  void start(const std::shared_ptr<Call>& call, Task<> task);
  /// Waits for `task`. If a signal handler raises, the task is cancelled first.
  nb::object run(const std::shared_ptr<Call>& call, Task<> task);
  void run(Task<> task) { run(std::make_shared<Call>(), std::move(task)); }
  template <class T>
  T run(Task<T> task) {
    std::optional<T> value;
    run(std::make_shared<Call>(), detail::store(std::move(task), value));
    return std::move(*value);
  }

  /// For something that serves other ranks. Its `close` is started by `close_service`, or else as
  /// the job ends, and a rank that ends in good order waits for it.
  void add_service(const void* service, std::function<Task<>()> close);
  void close_service(const void* service);

  Executor* executor = nullptr;

 private:
  void let_executor_finish();
  void forget_ended_calls();

  ProcessMark process_;
  nb::object store_;
  std::optional<BackgroundRank> rank_;
  std::shared_ptr<Job> while_open_;  // Itself.
  std::list<std::shared_ptr<Call>> calls_;
  std::map<const void*, std::function<Task<>()>> services_;
  std::list<Pending<>> closings_;
  bool is_newcomer_ = false;
  bool is_closing_ = false;
  std::size_t calls_at_next_sweep_ = 0;
};

/// Ends the ranks that were closed `at_exit`, as failed ones unless the process is about to exit
/// with 0. Prints their failures, and gives the code to exit with.
int end_ranks(int exit_code);

}  // namespace rondo::python
