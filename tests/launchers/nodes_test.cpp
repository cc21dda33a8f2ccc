#include <csignal>

#include "sums.hpp"
#include "support/catch.hpp"

using namespace rondo::test;

namespace {

/// The launchers of one job, all on this machine.
struct Nodes {
  int count;
  ReservedPort port{0};

  Process start(int node, int ranks, const Lines& rest, const Variables& variables = {}) const {
    Lines command{program("rondo"),
                  "run",
                  "--nnodes=" + std::to_string(count),
                  "--node-rank=" + std::to_string(node),
                  "--rendezvous=" + port.address(),
                  "-n",
                  std::to_string(ranks)};
    command.insert(command.end(), rest.begin(), rest.end());
    return Process(command, {.environment = variables});
  }
};

bool comes_to_say(const Process& process, const std::string& text) {
  return eventually(
      [&] { return (process.out() + process.err()).find(text) != std::string::npos; });
}

void check_ends(Process& launcher, int code, const std::string& last_words) {
  const Finished finished = launcher.wait();
  CHECK(finished.code == code);
  CHECK_THAT(finished.err, contains("rondo: " + last_words));
}

const Lines kSleepers{"sh", "-c", "echo up; exec sleep 600"};
const Variables kTalkative{{"RONDO_LOG", "info"}};

}  // namespace

TEST_CASE("nodes with unequal numbers of ranks make one job, though node 0 starts last") {
  const Nodes nodes{3};
  const Lines command{program("summing_rank"), "rondo", "rondo"};
  const Variables secret{{"RONDO_SECRET", "known to all three"}};
  Process third = nodes.start(2, 2, command, secret);
  Process second = nodes.start(1, 3, command, secret);
  Process first = nodes.start(0, 1, command, secret);
  const Lines all = sums(6, 2);
  auto expected = all.begin();
  for (const auto& [launcher, ranks] : {std::pair{&first, 1}, {&second, 3}, {&third, 2}}) {
    const Finished finished = launcher->wait();
    CHECK(finished.code == 0);
    CHECK(finished.err == "");
    CHECK(sorted(finished.out) == Lines(expected, expected + 2 * ranks));
    expected += 2 * ranks;
  }
}

TEST_CASE("a rank that fails on any node ends the job on all, and all name it") {
  const std::string culprit = GENERATE("0", "2");
  const Nodes nodes{3};
  // Node 1's own rank succeeds.
  const Lines command{
      "sh", "-c", "case $RONDO_RANK in " + culprit + ") exit 7;; 1) ;; *) exec sleep 600; esac"};
  Process launchers[] = {nodes.start(0, 1, command), nodes.start(1, 1, command),
                         nodes.start(2, 2, command)};
  for (Process& launcher : launchers)
    check_ends(launcher, 7, "rank " + culprit + " exited with code 7");
}

TEST_CASE("a launcher that is killed ends the job on the other nodes") {
  const int victim = GENERATE(0, 2);
  const Nodes nodes{3};
  Process launchers[] = {nodes.start(0, 1, kSleepers), nodes.start(1, 1, kSleepers),
                         nodes.start(2, 1, kSleepers)};
  for (const Process& launcher : launchers) REQUIRE(comes_to_say(launcher, "up"));
  launchers[victim].signal(SIGKILL);
  const std::string name = std::to_string(victim);
  for (const int node : {1, 2 - victim}) {
    check_ends(launchers[node], 1, "rank " + name + " was lost with the launcher of node " + name);
  }
}

TEST_CASE("a launcher that does not belong is turned away, and the job goes on") {
  Nodes nodes{3};
  Process first = nodes.start(0, 1, {"true"}, kTalkative);
  Process second = nodes.start(1, 1, {"true"});
  REQUIRE(comes_to_say(first, "node 1 has joined"));
  Process duplicate = nodes.start(1, 1, {"true"});
  check_ends(duplicate, 1, "another launcher has already joined this job as node 1");
  Process stranger = nodes.start(2, 1, {"true"}, {{"RONDO_SECRET", "another"}});
  CHECK_THAT(stranger.wait().err, contains("RONDO_SECRET differs"));
  nodes.count = 4;
  Process miscounted = nodes.start(2, 1, {"true"});
  check_ends(miscounted, 1, "this is node 2 of 4, but the job at the rendezvous has 3 nodes");
  nodes.count = 3;
  CHECK(nodes.start(2, 1, {"true"}).wait().code == 0);
  CHECK(first.wait().code == 0);
  CHECK(second.wait().code == 0);
}

TEST_CASE("a node that never comes is named, and a launcher that waits can be stopped") {
  const Nodes nodes{3};
  const Variables impatient{{"RONDO_TIMEOUT", "0.1"}};
  Process first = nodes.start(0, 1, {"true"}, impatient);
  check_ends(first, 1, "nodes 1");
  CHECK_THAT(nodes.start(1, 1, {"true"}, impatient).wait().err,
             contains("cannot reach the launcher of node 0 at " + nodes.port.address()));

  Process patient = nodes.start(0, 1, {"true"}, kTalkative);
  Process second = nodes.start(1, 1, {"true"});
  REQUIRE(comes_to_say(patient, "node 1 has joined"));
  patient.signal(SIGTERM);
  check_ends(patient, 128 + SIGTERM, "stopped by SIGTERM");
  check_ends(second, 1, "the launcher of node 0 was lost before the job had begun");
}

TEST_CASE("a job on several nodes is refused without its options, or exposed without a secret") {
  const auto refusal = [](Lines options, int code) {
    options.insert(options.begin(), {program("rondo"), "run", "-n", "1", "--nnodes=2"});
    options.push_back("true");
    const Finished finished = run_process(options, {.environment = {{"RONDO_TIMEOUT", "1"}}});
    CHECK(finished.code == code);
    return finished.err;
  };
  CHECK_THAT(refusal({"--node-rank=0"}, 2), contains("needs --rendezvous"));
  CHECK_THAT(refusal({"--rendezvous=localhost:1"}, 2), contains("needs --node-rank"));
  CHECK_THAT(refusal({"--node-rank=2", "--rendezvous=localhost:1"}, 2), contains("less than"));
  CHECK_THAT(refusal({"--node-rank=0", "--rendezvous=localhost"}, 1), contains("HOST:PORT"));
  CHECK_THAT(refusal({"--node-rank=0", "--rendezvous=head.invalid:7400"}, 1),
             contains("RONDO_SECRET"));
}

TEST_CASE("with --keep-going the survivors finish, and every rank that failed is named") {
  const TemporaryFolder folder;
  // Rank 1 fails at once, and the others go on only when the test has seen that reported.
  const std::string script = R"([ $RONDO_RANK = 1 ] && exit 5
    until [ -e "$GO" ]; do sleep 0.01; done
    sleep 1; echo survived; [ $RONDO_RANK = 0 ])";
  const Variables go{{"GO", folder / "go"}};
  const auto check = [&](Process& launcher, const Lines& out) {
    check_ends(launcher, 5, "rank 1 exited with code 5; rank 2 failed too");
    CHECK(lines_of(launcher.out()) == out);
  };
  const Lines command{"--keep-going", "sh", "-c", script};
  const Nodes one{1};
  const Nodes two{2};
  Process launchers[] = {one.start(0, 3, command, go), two.start(0, 2, command, go),
                         two.start(1, 1, command, go)};
  for (const Process& launcher : launchers) {
    REQUIRE(comes_to_say(launcher, "rank 1 exited with code 5; the others go on"));
  }
  folder.write("go", "");
  check(launchers[0], Lines(2, "survived"));
  check(launchers[1], Lines(1, "survived"));
  check(launchers[2], Lines(1, "survived"));
}

TEST_CASE("rondo run hides an outer launcher from its ranks") {
  const Finished job = run_process(
      {program("rondo"), "run", "-n", "1", "sh", "-c",
       R"(echo "[$RANK$WORLD_SIZE$PMIX_RANK$TORCHELASTIC_RUN_ID$SLURM_STEP_NUM_TASKS]")"},
      {.environment = {{"RANK", "1"},
                       {"WORLD_SIZE", "2"},
                       {"PMIX_RANK", "3"},
                       {"TORCHELASTIC_RUN_ID", "4"},
                       {"SLURM_STEP_NUM_TASKS", "5"}}});
  CHECK(job.out == "[01]\n");  // Its own RANK and WORLD_SIZE.
}
