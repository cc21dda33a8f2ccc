#pragma once
#include <rondo/runtime/host/lifecycle.hpp>
#include <rondo/runtime/join/job_file.hpp>
#include <rondo/runtime/join/launcher_note.hpp>

namespace rondo::detail {

/// Tells processes outside the job about one rank: its launcher by notes, and `rondo top` and
/// newcomers by a job file.
class Announcer {
 public:
  /// Both must outlive it.
  Announcer(const Lifecycle& rank, const Settings& settings) : rank_(rank), settings_(settings) {}

  /// Does nothing unless `rondo run` has started the rank.
  void tell_launcher(LauncherNote note) const;
  /// The rank has its place in a job of several.
  void joined();
  /// For each change of its Admissions.
  void regrouped();
  /// Removes its job file, and those of the ranks that it has lost.
  void ended();

 private:
  void write_job_file();

  const Lifecycle& rank_;
  const Settings& settings_;
  std::optional<JobFile> job_file_;
  bool admits_ = false;
};

}  // namespace rondo::detail
