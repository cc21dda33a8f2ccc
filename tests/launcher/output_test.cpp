#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "script_job.hpp"
#include "support/catch.hpp"

using namespace rondo::test;
using Lines = std::vector<std::string>;

TEST_CASE("lines written in pieces come out whole, on the stream they were written to") {
  const Finished job = run_process(script_job(4, R"(
    for line in $(seq 200); do
      for piece in 1 2 3; do printf $RONDO_RANK; printf e$RONDO_RANK >&2; done
      echo; echo >&2
    done)"));
  const Lines out = lines_of(job.out);
  const Lines err = lines_of(job.err);
  CHECK(out.size() + err.size() == 1600);
  for (const char* line : {"000", "111", "222", "333"}) CHECK(std::ranges::count(out, line) == 200);
  for (const char* line : {"e0e0e0", "e3e3e3"}) CHECK(std::ranges::count(err, line) == 200);
}

TEST_CASE("very long lines stay whole, also where stdout and stderr are one pipe") {
  const auto command = script_job(3, R"(
    line() { head -c 3000000 /dev/zero | tr '\0' $1; echo; }
    line $RONDO_RANK & line x >&2; wait)");
  const Lines lines = sorted_lines(run_process(within(R"("$@" 2>&1 | cat)", command)).out);
  std::string letters;
  for (const std::string& line : lines) {
    letters += line == std::string(3'000'000, line[0]) ? line[0] : '?';
  }
  CHECK(letters == "012xxx");
}

TEST_CASE(
    "last lines with no newline are kept apart, and one writer's bytes are left as they are") {
  CHECK(run_process(script_job(3, "printf end")).out == "end\nend\nend");
  const auto endless = script_job(2, "[ $RONDO_RANK = 0 ] || head -c 70000000 /dev/zero");
  CHECK(run_process(within(R"("$@" | wc -c)", endless)).out == "70000000\n");
}

TEST_CASE("a reader that leaves ends the job quietly, as in any pipeline") {
  const Finished job =
      run_process(within(R"(set -o pipefail; "$@" | head -n 1)", script_job(3, "yes")));
  CHECK(job.out == "y\n");
  CHECK(job.err.empty());
  CHECK(job.code == 128 + SIGPIPE);
}

TEST_CASE("output that cannot be written fails the job") {
  const Finished job = run_process(within(R"(exec "$@" >/dev/full)", script_job(2, "echo result")));
  CHECK(job.code == 1);
  CHECK(job.err == "rondo: cannot write the ranks' output: No space left on device\n");
}

TEST_CASE("a stalled stdout does not keep the launcher from its other duties") {
  const TemporaryFolder folder;
  REQUIRE(mkfifo((folder / "out").c_str(), 0600) == 0);
  const int reader = open((folder / "out").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  const auto command = script_job(2, R"(
    [ $RONDO_RANK = 0 ] && exec yes
    until [ -e go ]; do sleep 0.01; done; exit 5)");
  Process launcher(within(R"(exec "$@" >out)", command), {.folder = folder.path()});
  REQUIRE(eventually([&] {
    int bytes = 0;
    return ioctl(reader, FIONREAD, &bytes) == 0 && bytes > 0;
  }));

  folder.write("go", "");
  CHECK(eventually([&] { return launcher.err() == "rondo: rank 1 exited with code 5\n"; }));
  launcher.signal(SIGTERM);
  CHECK(launcher.wait().code == 5);
  close(reader);
}

TEST_CASE("a reader that comes late loses nothing") {
  const auto command = script_job(2, "seq 100000");
  CHECK(run_process(within(R"("$@" | { sleep 0.3; wc -l; })", command)).out == "200000\n");
}
