#pragma once
#include <filesystem>

#include "support/catch.hpp"
#include "support/process.hpp"

namespace rondo::test {

inline Finished succeed(const std::vector<std::string>& command) {
  Finished step = run_process(command, {.limit = std::chrono::minutes(8)});
  INFO(step.out << step.err);
  REQUIRE(step.code == 0);
  return step;
}

// An installed rondo that has since been moved, and a place to build against it.
struct Installed {
  Installed() {
    succeed({CMAKE, "--install", BUILD_FOLDER, "--prefix", folder / "first"});
    std::filesystem::rename(folder / "first", prefix);
  }
  /// `command` is what CMake is started through, if anything.
  Finished configure(const std::string& project, std::vector<std::string> command = {}) const {
    command.insert(command.end(), {CMAKE, "-C", TOOLCHAIN, "-G", GENERATOR, "-S", project, "-B",
                                   build, "-DCMAKE_PREFIX_PATH=" + prefix});
    return succeed(command);
  }

  TemporaryFolder folder;
  std::string prefix = folder / "moved here";
  std::string build = folder / "build";
};

}  // namespace rondo::test
