#pragma once
// Runs programs as a user would:
//
//   const Finished job = run_process({program("rondo"), "run", "-n", "2", program("pagerank")});
//   CHECK(job.code == 0);
//
// List what a test runs under PROGRAMS in its rondo_test(), so that it is built first.
#include <sys/types.h>

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/temporary_folder.hpp"

namespace rondo::test {

/// How long any wait lasts before it throws. It is there to end a hang, not to measure.
inline constexpr std::chrono::seconds kPatience{120};

struct ProcessOptions {
  std::map<std::string, std::string> environment;  ///< Added to this process's own.
  std::string input;                               ///< All that it finds on stdin.
  std::string folder;                              ///< Where it runs; empty for here.
  std::string terminal;  ///< A device to be its controlling terminal and all three streams.
  std::chrono::seconds limit = kPatience;
};

struct Finished {
  int code = 0;    ///< As a shell gives it: 128 more than the signal, if there was one.
  int signal = 0;  ///< 0 if it exited.
  std::string out;
  std::string err;
};

/// A running program, in a session of its own. Its process group is killed if it is not waited for.
class Process {
 public:
  explicit Process(std::vector<std::string> command, const ProcessOptions& options = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t id() const { return id_; }
  void signal(int number) const;
  /// What it has written so far.
  std::string out() const { return read_file(files_ / "out"); }
  std::string err() const { return read_file(files_ / "err"); }
  /// Throws, quoting its stderr, if it runs past the limit.
  Finished wait();

 private:
  TemporaryFolder files_;
  std::string name_;
  std::chrono::seconds limit_;
  pid_t id_ = 0;
  std::optional<int> status_;
};

Finished run_process(std::vector<std::string> command, const ProcessOptions& options = {});
/// The path of a program of this build, such as "rondo" or "pagerank".
std::string program(const std::string& name);
/// Whether CONDITION comes to hold within LIMIT.
bool eventually(const std::function<bool()>& condition,
                std::chrono::milliseconds limit = kPatience);
/// Whether a process exists and has not ended.
bool is_alive(pid_t process);
/// TEXT cut at its newlines, which are dropped.
std::vector<std::string> lines_of(const std::string& text);

}  // namespace rondo::test
