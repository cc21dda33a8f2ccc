#pragma once
#include <rondo/runtime/handle.hpp>
#include <rondo/runtime/options.hpp>

#include <memory>

namespace rondo {

/// A rank on a thread of its own, for a program that has no event loop. Its work comes through
/// `handle()`. It installs no signal handler.
class BackgroundRank {
 public:
  /// Starts to join the job, and returns at once; submitted jobs wait for that. Throws for wrong
  /// options.
  explicit BackgroundRank(const Options& options = {});
  BackgroundRank(BackgroundRank&& other) noexcept;
  BackgroundRank& operator=(BackgroundRank&& other) noexcept;
  /// Unless `finish` was called: cancels what is unfinished, and waits for the rank to end.
  ~BackgroundRank();

  Handle handle() const;
  /// Waits for the jobs that were submitted, ends the rank, and throws its failure if it had one.
  void finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rondo
