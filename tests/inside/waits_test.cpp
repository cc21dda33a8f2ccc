#include <algorithm>
#include <csignal>

#include "support/catch.hpp"
#include "support/process.hpp"

using namespace rondo::test;
using Lines = std::vector<std::string>;

namespace {

Lines job_of(int ranks, const Lines& rest) {
  Lines command{program("rondo"), "run", "-n", std::to_string(ranks)};
  command.insert(command.end(), rest.begin(), rest.end());
  return command;
}

void await_ready(const Process& process, std::size_t ranks) {
  REQUIRE(eventually([&] { return lines_of(process.out()).size() == ranks; }));
}

std::ptrdiff_t count_lines(const std::string& text, const Lines& parts) {
  return std::ranges::count_if(lines_of(text), [&](const std::string& line) {
    return std::ranges::all_of(
        parts, [&](const std::string& part) { return line.find(part) != std::string::npos; });
  });
}

}  // namespace

TEST_CASE("SIGQUIT to the launcher says what each rank waits for, and the job goes on") {
  const TemporaryFolder folder;
  Process launcher(job_of(3, {program("observed_rank"), "stall"}), {.folder = folder.path()});
  await_ready(launcher, 3);
  // On a loaded machine a rank may be too late for one report.
  int asked = 0;
  REQUIRE(eventually([&] {
    launcher.signal(SIGQUIT);
    ++asked;
    REQUIRE(eventually([&] { return count_lines(launcher.err(), {"  rank 2  "}) == asked; }));
    return count_lines(launcher.err(), {"  rank 0  ", "barrier"}) > 0 &&
           count_lines(launcher.err(), {"  rank 1  ", "Sleeper", "Nap"}) > 0;
  }));
  folder.write("go", "");
  const Finished job = launcher.wait();
  CHECK(job.code == 0);
  CHECK(count_lines(job.err, {"rondo: waiting:"}) == asked);
  CHECK(count_lines(job.err, {"  rank 2  does not answer"}) == asked);
}

TEST_CASE("--timeout reports on the ranks, stops them and exits with 1, however they end") {
  const std::string trap = GENERATE("", "trap '' TERM; ", "trap 'exit 0' TERM; ");
  const Finished job = run_process(job_of(2, {"--timeout", "0.3", "--grace", "0.2", "sh", "-c",
                                              trap + "while :; do sleep 0.01; done"}));
  CHECK(job.code == 1);
  CHECK_THAT(job.err, contains("rondo: waiting:\n  rank 0  is outside rondo") &&
                          contains("\n  rank 1  is outside rondo"));
  CHECK(lines_of(job.err).back() == "rondo: stopped the job, which had not ended after 0.3 s");
}

TEST_CASE("--timeout leaves alone a job that ends in time, and refuses a wrong number") {
  const Finished job = run_process(job_of(2, {"--timeout", "1000", "sh", "-c", "exit 0"}));
  CHECK(job.code == 0);
  CHECK(job.err.empty());
  CHECK(run_process(job_of(2, {"--timeout", "1000", "sh", "-c", "exit 5"})).code == 5);
  for (const char* wrong : {"-1", "soon", "nan", "1e30"}) {
    CHECK(run_process(job_of(1, {"--timeout", wrong, "true"})).code == 2);
  }
}

TEST_CASE("a report names a rank that has ended, and one for which the others wait to begin") {
  const bool ends = GENERATE(true, false);
  const std::string script = ends ? "[ $RONDO_RANK = 1 ] || exec sleep 600"
                                  : "[ $RONDO_RANK = 1 ] && exec sleep 600; exec \"$0\"";
  Process launcher(job_of(2, {"sh", "-c", "echo ready; " + script, program("observed_rank")}));
  await_ready(launcher, 2);
  const std::string line =
      ends ? "  rank 1  exited with code 0" : "  rank 0  waits for rank 1 to join";
  CHECK(eventually([&] {
    launcher.signal(SIGQUIT);
    return count_lines(launcher.err(), {line}) > 0;
  }));
  launcher.signal(SIGTERM);
  CHECK(launcher.wait().code == 128 + SIGTERM);
}

TEST_CASE("SIGQUIT to a process with no launcher reports on each of its ranks, which go on") {
  const int ranks = GENERATE(1, 2);
  const TemporaryFolder folder;
  Process process({program("observed_rank"), ranks == 1 ? "stall" : "threads"},
                  {.folder = folder.path()});
  await_ready(process, ranks);
  for (int asked = 1; asked <= 2; ++asked) {
    process.signal(SIGQUIT);
    REQUIRE(eventually(
        [&] { return count_lines(process.err(), {"rondo: waiting:"}) == asked * ranks; }));
  }
  CHECK(count_lines(process.err(), {"waits for an offloaded job"}) == 2);
  folder.write("go", "");
  CHECK(process.wait().code == 0);
}

TEST_CASE("a program's own handler for SIGQUIT stays") {
  const TemporaryFolder folder;
  Process process({program("observed_rank"), "own-handler"}, {.folder = folder.path()});
  await_ready(process, 1);
  process.signal(SIGQUIT);
  CHECK(process.wait().code == 7);
}

TEST_CASE("RONDO_LOG sets how much is logged") {
  const auto log_at = [](const std::string& level) {
    const Finished job = run_process(job_of(2, {program("observed_rank"), "complain"}),
                                     {.environment = {{"RONDO_LOG", level}}});
    REQUIRE(job.code == 0);
    return job.err;
  };
  CHECK(log_at("off").empty());
  CHECK(log_at("error").empty());
  for (const char* level : {"", "warning", "info", "debug"}) {
    const std::string log = log_at(level);
    INFO(log);
    CHECK(count_lines(log, {"rondo: rank 0 at ", ": warning: ", "too noisy"}) == 1);
    CHECK(count_lines(log, {"rondo: rank 1 at ", ": warning: ", "too noisy"}) == 1);
    CHECK((count_lines(log, {": debug: linked to rank"}) > 0) == (level == std::string("debug")));
  }
}

TEST_CASE("a RONDO_LOG that names no level is refused, with the levels") {
  const Lines command = GENERATE(Lines{program("observed_rank")},
                                 Lines{program("observed_rank"), "simulated"}, job_of(1, {"true"}));
  const Finished job = run_process(command, {.environment = {{"RONDO_LOG", "loud"}}});
  CHECK(job.code == 1);
  CHECK_THAT(job.err, contains("RONDO_LOG") && contains("loud") && contains("debug"));
}
