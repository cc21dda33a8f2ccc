#include <rondo/tools/launcher/verdict.hpp>

#include <csignal>

#include "script_job.hpp"
#include "support/catch.hpp"

using namespace rondo::test;
using namespace std::chrono_literals;
using rondo::detail::JobVerdict;
using Lines = std::vector<std::string>;

namespace {

// Each rank prints its id, then that of a child, then that of an orphan in a session of its own.
const std::string kFamily = R"(
  echo $$
  sleep 600 & echo $!
  (setsid sh -c 'echo $$; exec sleep 600' &)
  wait)";

Lines await_lines(const Process& launcher, std::size_t count) {
  REQUIRE(eventually([&] { return lines_of(launcher.out()).size() >= count; }));
  return lines_of(launcher.out());
}

bool all_dead(const Lines& ids) {
  return std::ranges::none_of(ids, [](const std::string& id) { return is_alive(std::stoi(id)); });
}

// Lets no rank go on until all of them have come this far.
const std::string kMeet =
    "touch $RONDO_RANK; until [ $(ls | wc -l) -ge $RONDO_SIZE ]; do sleep 0.01; done; ";

Finished run_after_meeting(int ranks, const std::string& before, const std::string& after,
                           const Lines& options = {}) {
  const TemporaryFolder folder;
  return run_process(script_job(ranks, before + "\n" + kMeet + after, options),
                     {.folder = folder.path()});
}

}  // namespace

TEST_CASE("a rank that fails is named last, its code is passed on, and the rest are stopped") {
  const Finished job = run_after_meeting(
      3, "echo $$", "[ $RONDO_RANK = 2 ] && printf oops >&2 && exit 7; exec sleep 600");
  CHECK(job.code == 7);
  CHECK(job.err == "oops\nrondo: rank 2 exited with code 7\n");
  CHECK(lines_of(job.out).size() == 3);
  CHECK(all_dead(lines_of(job.out)));
}

TEST_CASE("a death by signal is named") {
  const Finished job = run_process(
      script_job(2, "ulimit -c 0; [ $RONDO_RANK = 1 ] && kill -SEGV $$; exec sleep 600"));
  CHECK(job.code == 128 + SIGSEGV);
  CHECK(job.err == "rondo: rank 1 was killed by SIGSEGV (Segmentation fault)\n");
}

TEST_CASE("the rank that failed first is named, and not those that failed because of it") {
  const Finished job = run_after_meeting(4, "[ $RONDO_RANK = 2 ] && echo $$ >.culprit", R"(
    [ $RONDO_RANK = 2 ] && exit 1
    while [ -e /proc/$(cat .culprit) ]; do sleep 0.01; done; exit 1)");
  CHECK_THAT(job.err, contains("rondo: rank 2 exited with code 1\n"));
}

TEST_CASE("an exit with 1 gives way only to another kind of failure seen right after it") {
  const auto blamed = [](int first_code, int second_code, std::chrono::milliseconds gap) {
    JobVerdict verdict;
    verdict.record(9, {.code = 0}, {});
    verdict.record(0, {.code = first_code}, {});
    verdict.record(1, {.code = second_code}, JobVerdict::Time(gap));
    return verdict.first_failure().value().rank;
  };
  CHECK(blamed(1, 139, 1ms) == 1);
  CHECK(blamed(1, 139, 300ms) == 0);
  CHECK(blamed(1, 1, 1ms) == 0);
  CHECK(blamed(1, 0, 1ms) == 0);
  CHECK(blamed(3, 139, 1ms) == 0);
}

TEST_CASE("the blame follows what ranks say they lost, even round a circle") {
  JobVerdict verdict;
  verdict.record(0, {.code = 1, .lost_rank = 1}, {});
  verdict.record(3, {.code = 9}, {});
  CHECK(verdict.awaits_cause());
  verdict.record(1, {.code = 1, .lost_rank = 2}, JobVerdict::Time(5s));
  CHECK(verdict.first_failure().value().rank == 1);
  JobVerdict circle = verdict;
  verdict.record(2, {.code = 1}, JobVerdict::Time(9s));
  CHECK(!verdict.awaits_cause());
  CHECK(verdict.first_failure().value().rank == 2);
  CHECK(verdict.later_failures() == std::vector{0, 1, 3});
  circle.record(2, {.code = 1, .lost_rank = 0}, JobVerdict::Time(9s));
  CHECK(circle.first_failure().value().rank == 0);
}

TEST_CASE("a rank that ends well does not stop the others") {
  const Finished job =
      run_process(script_job(2, "[ $RONDO_RANK = 0 ] || { sleep 0.8; echo late; }"));
  CHECK(job.code == 0);
  CHECK(job.out == "late\n");
}

TEST_CASE("ranks that ignore SIGTERM, or are suspended, are stopped all the same") {
  const Finished job = run_after_meeting(3, "trap '' TERM; echo $$", R"(
    case $RONDO_RANK in 0) exit 4;; 1) kill -STOP $$;; esac; sleep 600)",
                                         {"--grace", "0.1"});
  CHECK(job.code == 4);
  CHECK(job.err == "rondo: rank 0 exited with code 4\n");
  CHECK(all_dead(lines_of(job.out)));
}

TEST_CASE("what a rank leaves in the background ends with the job") {
  const Finished job = run_process(script_job(2, "setsid sleep 600 & echo $!"));
  CHECK(job.code == 0);
  CHECK(lines_of(job.out).size() == 2);
  CHECK(all_dead(lines_of(job.out)));
}

TEST_CASE("signals are passed on, and ranks that handle them decide how the job ends") {
  const int signal = GENERATE(SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2);
  const std::string script = "ulimit -c 0; trap 'echo got; exit 0' " + std::to_string(signal) +
                             "; echo ready; while :; do sleep 0.01; done";
  Process launcher(script_job(2, script, {"--grace", "100"}));
  await_lines(launcher, 2);
  launcher.signal(signal);
  const Finished job = launcher.wait();
  CHECK(job.out == "ready\nready\ngot\ngot\n");
  CHECK(job.code == 0);
}

TEST_CASE("SIGTERM ends the job and all its descendants, whether or not they listen") {
  const bool deaf = GENERATE(false, true);
  Process launcher(script_job(2, (deaf ? "trap '' TERM" : "") + kFamily, {"--grace", "0.2"}));
  const Lines ids = await_lines(launcher, 6);
  launcher.signal(SIGTERM);
  const Finished job = launcher.wait();
  CHECK(job.code == 128 + SIGTERM);
  CHECK_THAT(job.err, contains("rondo: stopped by SIGTERM"));
  CHECK(all_dead(ids));
}

TEST_CASE("a signal to the whole job blames no rank, even if they die before the launcher hears") {
  Process launcher(script_job(2, "echo $$; exec sleep 600"));
  const Lines ids = await_lines(launcher, 2);
  launcher.signal(SIGSTOP);
  kill(-launcher.id(), SIGTERM);
  REQUIRE(eventually([&] { return all_dead(ids); }));
  launcher.signal(SIGCONT);
  CHECK(launcher.wait().err == "rondo: stopped by SIGTERM\n");
}

TEST_CASE("a rank that alone gets SIGTERM is named") {
  CHECK(run_process(script_job(1, "kill $$")).err ==
        "rondo: rank 0 was killed by SIGTERM (Terminated)\n");
}

TEST_CASE("under nohup a hangup does not end the job") {
  const std::string script = "trap 'exit 0' USR1; echo ready; while :; do sleep 0.01; done";
  Process launcher(within(R"(exec nohup "$@")", script_job(1, script, {"--grace", "0"})));
  await_lines(launcher, 1);
  launcher.signal(SIGHUP);
  launcher.signal(SIGUSR1);
  CHECK(launcher.wait().code == 0);
}

TEST_CASE("nothing outlives a launcher that gets SIGKILL") {
  Process launcher(script_job(2, "trap '' TERM HUP" + kFamily));
  const Lines ids = await_lines(launcher, 6);
  // The keeper leaves the process group once it has started the ranks, and then relays output.
  const bool whole_group = GENERATE(false, true);
  kill(whole_group ? -launcher.id() : launcher.id(), SIGKILL);
  CHECK(launcher.wait().signal == SIGKILL);
  CHECK(eventually([&] { return all_dead(ids); }));
}

TEST_CASE("nothing outlives a keeper that gets SIGKILL") {
  Process launcher(script_job(1, "echo $PPID" + kFamily));
  const Lines ids = await_lines(launcher, 4);
  kill(std::stoi(ids.front()), SIGKILL);
  const Finished job = launcher.wait();
  CHECK(job.code == 128 + SIGKILL);
  CHECK_THAT(job.err, contains("the launcher was killed by SIGKILL"));
  CHECK(all_dead(ids));
}

TEST_CASE("ranks die even if both halves of the launcher are killed at once") {
  Process launcher(script_job(1, "echo $PPID; echo $$; exec sleep 600"));
  const Lines ids = await_lines(launcher, 2);
  launcher.signal(SIGSTOP);
  kill(std::stoi(ids.front()), SIGKILL);
  launcher.signal(SIGKILL);
  launcher.wait();
  CHECK(eventually([&] { return all_dead(ids); }));
}
