#include <fmt/core.h>

#include <sstream>

#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/temporary_folder.hpp"

using namespace rondo::test;

namespace {

Finished rondo_with(const std::string& line) {
  std::vector<std::string> command = {program("rondo")};
  std::istringstream words(line);
  for (std::string word; words >> word;) command.push_back(word);
  return run_process(command);
}

void check_refused(const std::string& line, const std::string& cause) {
  INFO("rondo " << line);
  const Finished result = rondo_with(line);
  CHECK(result.code == 2);
  CHECK(result.out.empty());
  CHECK_THAT(result.err, contains(cause));
}

}  // namespace

TEST_CASE("--version gives the project's version, and lacks just the features that are refused") {
  const std::string version = rondo_with("--version").out;
  CHECK(version.starts_with("rondo " RONDO_VERSION "\n"));

  const auto check_feature = [&](const std::string& name, const Finished& attempt) {
    const bool refused = attempt.err.find("built without") != std::string::npos;
    CHECK_THAT(version, contains(fmt::format("\n  {:<14}{}", name, refused ? "no " : "yes ")));
  };
  const TemporaryFolder folder;
  check_feature("libfabric", rondo_with("topology -n 2 --nodes 0,1 --transport fabric"));
  check_feature("hwloc", rondo_with("run -n 1 --bind true"));
  check_feature("ONNX", run_process({program("rondo"), "split", "--devices", "2",
                                     folder.write("model.onnx", "\x08\x07")}));
}

TEST_CASE("every subcommand that --help lists has help of its own, with an example") {
  const Finished overview = rondo_with("--help");
  CHECK(overview.code == 0);
  CHECK_THAT(overview.out, contains("\n  run "));
  for (const std::string& line : lines_of(overview.out)) {
    if (!line.starts_with("  ") || line[2] == ' ') continue;
    const std::string name = line.substr(2, line.find(' ', 2) - 2);
    const Finished help = rondo_with(name + " --help");
    CHECK(help.code == 0);
    CHECK_THAT(help.out, contains("Examples:") && contains("\n  rondo " + name));
  }
}

TEST_CASE("wrong usage exits with 2 and names the cause") {
  check_refused("", "Usage:");
  check_refused("walk", "there is no subcommand 'walk'");
  check_refused("run true", "-n is required");
  check_refused("run -n 2", "PROGRAM is required");
  check_refused("run -n 2 --colour true", "--colour");
  check_refused("run -n 0 true", "-n must be from 1 to");
  check_refused("run -n 2x true", "-n takes a whole number, not '2x'");
  check_refused("run -np 2 true", "write -n where mpirun has -np");
  check_refused("run -n 2 --grace nan true", "--grace must be from 0 to");
  check_refused("run -n 2 --transport udp true", "one of auto, shm, tcp, fabric, not 'udp'");
  check_refused("run -n 3 --nodes 0,1 true", "-n is 3, but it has 2");
  check_refused("run -n 2 --nodes 0,-1 true", "--nodes must be from 0 to");
  check_refused("run -n 2 --nodes 0,1 --transport shm true", "shm cannot join ranks on different");
}

TEST_CASE("shared memory is allowed where --nodes names a single node") {
  CHECK(rondo_with("run -n 2 --nodes 5,5 --transport shm true").code == 0);
}

TEST_CASE("a result that cannot be written is a failure") {
  const Finished result =
      run_process({"sh", "-c", R"("$0" --version >/dev/full)", program("rondo")});
  CHECK(result.code == 1);
  CHECK_THAT(result.err, contains("cannot write to stdout"));
}

TEST_CASE("demo ranks the nodes of a graph of the user's") {
  const TemporaryFolder folder;
  const std::string edges = folder.write("star.csv", "0,3\n1,3\n2,3\n4,3\n3,0\n");
  const Finished job = run_process({program("rondo"), "demo", "-n", "2", edges});
  INFO(job.out << job.err);
  CHECK(job.code == 0);
  // The hub's score h solves h = 0.03 + 0.85 * (3 * 0.03 + 0.03 + 0.85 * h).
  CHECK_THAT(job.out, contains("iterations:\n  3                    0.475676"));
}
