#include <rondo/runtime/join/launcher_note.hpp>

#include "script_job.hpp"
#include "support/catch.hpp"

using namespace rondo::test;
using Lines = std::vector<std::string>;

TEST_CASE("the rank at fault is named, though its neighbours fail at almost the same moment") {
  const std::string transport = GENERATE("shm", "tcp");
  const auto verdict = [&](const std::string& fault) {
    const Finished job = run_process({program("rondo"), "run", "-n", "4", "--transport", transport,
                                      program("faulty_rank"), fault});
    REQUIRE(!job.err.empty());
    return lines_of(job.err).back();
  };
  for (int attempt = 0; attempt < 5; ++attempt) {
    CHECK(verdict("throw") == "rondo: rank 2 exited with code 1");
    CHECK(verdict("exit") == "rondo: rank 2 exited with code 9");
    CHECK(verdict("kill") == "rondo: rank 2 was killed by SIGKILL (Killed)");
  }
}

TEST_CASE("the rank at fault is named, though it exits after all that lost it") {
  const TemporaryFolder folder;
  const auto verdict = [&](const std::string& afterwards) {
    const std::string script = R"(
      if [ $RONDO_RANK != 2 ]; then echo $$ >>"$IDS"; exec "$RANK_PROGRAM" throw; fi
      "$RANK_PROGRAM" throw
      for id in $(cat "$IDS"); do while [ -e /proc/$id ]; do sleep 0.01; done; done
      )" + afterwards;
    const Finished job = run_process(script_job(3, script, {"--keep-going"}),
                                     {.environment = {{"RANK_PROGRAM", program("faulty_rank")},
                                                      {"IDS", folder.write("ids", "")}}});
    CHECK(job.code == 1);
    return lines_of(job.err).back();
  };
  CHECK(verdict("exit 1") == "rondo: rank 2 exited with code 1; ranks 0-1 failed too");
  CHECK_THAT(verdict("exit 0"), contains("exited with code 1 after it lost rank 2;"));
}

TEST_CASE("so is one that fails amid a collective, though the others exit by themselves") {
  const Finished job = run_process(
      {program("rondo"), "run", "-n", "3", "--keep-going", program("faulty_rank"), "escalate"});
  CHECK(lines_of(job.err).back() == "rondo: rank 2 exited with code 1; ranks 0-1 failed too");
}

TEST_CASE("a forked child does not keep its dead parent looking alive") {
  const std::string transport = GENERATE("shm", "tcp");
  const Finished job = run_process({program("rondo"), "run", "-n", "3", "--keep-going",
                                    "--transport", transport, program("faulty_rank"), "fork"},
                                   {.environment = {{"RONDO_TIMEOUT", "20"}}});
  CHECK_THAT(job.err, contains("rank 2 died"));
  CHECK_THAT(job.err, !contains("timed out"));
}

TEST_CASE("a note counts only with the launcher's whole ticket, which says whose it is") {
  using rondo::detail::LauncherNote;
  rondo::detail::LauncherNotes notes;
  std::string stale = notes.ticket_for(0);
  stale[stale.size() - 2] ^= 1;
  rondo::detail::send_note(stale, {.ranks = {5, 6}});
  rondo::detail::send_note(notes.ticket_for(12), {.ranks = {6, 7}});
  const LauncherNote note = notes.next().value_or(LauncherNote());
  CHECK(note.process == 12);
  CHECK(note.ranks.ranks() == std::vector{6});
  CHECK_FALSE(notes.next());
}

TEST_CASE("ranks do not wait for one that ended without joining them") {
  const Finished job = run_process(script_job(3, R"([ $RONDO_RANK = 1 ] || exec "$RANK_PROGRAM")"),
                                   {.environment = {{"RANK_PROGRAM", program("faulty_rank")}}});
  CHECK(job.code == 1);
  CHECK_THAT(job.err, contains("rank 1 exited with code 0"));
}

TEST_CASE("two jobs at once do not meet, even with the same secret") {
  const ProcessOptions options{.environment = {{"RONDO_SECRET", "the same for both jobs"}}};
  Process three({program("rondo"), "run", "-n", "3", program("faulty_rank")}, options);
  Process four({program("rondo"), "run", "-n", "4", program("faulty_rank")}, options);
  CHECK(lines_of(three.wait().out) == Lines(3, "3"));
  CHECK(lines_of(four.wait().out) == Lines(4, "4"));
}
