#pragma once
#include <algorithm>
#include <string>
#include <vector>

#include "support/process.hpp"

namespace rondo::test {

/// The command for a job whose ranks are a shell running SCRIPT.
inline std::vector<std::string> script_job(int ranks, const std::string& script,
                                           const std::vector<std::string>& options = {}) {
  std::vector<std::string> command = {program("rondo"), "run", "-n", std::to_string(ranks)};
  command.insert(command.end(), options.begin(), options.end());
  command.insert(command.end(), {"sh", "-c", script});
  return command;
}

/// COMMAND, run by a bash script that refers to it as "$@".
inline std::vector<std::string> within(const std::string& script,
                                       std::vector<std::string> command) {
  command.insert(command.begin(), {"bash", "-c", script, "bash"});
  return command;
}

inline std::vector<std::string> sorted_lines(const std::string& text) {
  std::vector<std::string> lines = lines_of(text);
  std::ranges::sort(lines);
  return lines;
}

}  // namespace rondo::test
