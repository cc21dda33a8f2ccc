#include <csignal>
#include <filesystem>
#include <random>
#include <thread>

#include "hosts.hpp"
#include "support/catch.hpp"

namespace rondo::test {
namespace {

/// For the scenario until-lost.
void check_all_blame(ScenarioJob& job, int victim, const std::string& why) {
  for (int rank = 0; rank < job.size(); ++rank) {
    if (rank == victim) continue;
    const Finished survivor = job[rank].wait();
    INFO("rank " << rank << ":\n" << survivor.out << survivor.err);
    CHECK(survivor.code == 0);
    for (const std::string what :
         {"pending collective", "pending ask", "later collective", "later tell"}) {
      CHECK_THAT(survivor.out, contains(what + " blames rank " + std::to_string(victim) + ": "));
    }
    CHECK_THAT(survivor.out, contains(why));
  }
}

TEST_CASE("a rank killed at any moment is named by every survivor, and nothing is left behind") {
  const Environment transport = GENERATE(from_range(real_transports()));
  const int victim = GENERATE(0, 2, 4);
  CAPTURE(transport, victim);
  const TemporaryFolder scratch;
  Environment environment = transport;
  environment["TMPDIR"] = scratch / "";

  ScenarioJob job(5, {"until-lost", std::to_string(victim)}, environment);
  job.start_all();
  job.wait_until_ready();
  // Memory that has a name would outlive its processes.
  CHECK_THAT(read_file("/proc/" + std::to_string(job[victim].id()) + "/maps"),
             !contains("/dev/shm") && !contains("SYSV"));
  std::this_thread::sleep_for(std::chrono::microseconds(std::mt19937(victim)() % 20'000));
  job[victim].signal(SIGKILL);
  check_all_blame(job, victim, "died");
  CHECK(job[victim].wait().signal == SIGKILL);

  for (const auto& entry : std::filesystem::recursive_directory_iterator(scratch / "")) {
    CHECK(entry.is_directory());
  }
  environment["LSAN_OPTIONS"] = "";  // So that a leak of rondo's own in libfabric shows.
  ScenarioJob next(2, {"sum"}, environment, "127.0.0.1:" + std::to_string(job.port()));
  next.start_all();
  CHECK(next[0].wait().code == 0);
}

TEST_CASE("a host that drops off the network is named by every survivor") {
  if (!Hosts::available()) return;
  const Hosts hosts(3);
  Environment environment = GENERATE(from_range(real_transports()));
  if (environment["RONDO_TRANSPORT"] == "shm") environment["RONDO_TRANSPORT"] = "auto";
  environment["RONDO_HOST_TIMEOUT"] = "3";
  CAPTURE(environment);
  ScenarioJob job(4, {"until-lost", "2"}, environment, "10.77.0.1:7000");
  for (int rank = 0; rank < 4; ++rank) job.start(rank, hosts.on(std::vector{0, 0, 1, 2}[rank]));
  job.wait_until_ready();
  hosts.filter(1, "drop", "output");
  hosts.filter(1, "drop");
  check_all_blame(job, 2, "10.77.0.2");
}

TEST_CASE("a stopped rank is named by the timeout, with the call") {
  Environment environment = GENERATE(from_range(real_transports()));
  environment["RONDO_TIMEOUT"] = "4";
  CAPTURE(environment);
  ScenarioJob job(3, {"late", "1"}, environment);
  job.start_all();
  for (const int rank : {0, 2}) {
    CHECK_THAT(job[rank].wait().out, contains("blames rank 1: collective 1 of \"world\", barrier, "
                                              "timed out after 4 s: rank 1 does not answer"));
  }
}

TEST_CASE("a rank that has ended waits only so long for a stopped reader, and names it") {
  std::vector<ScenarioJob> jobs;
  for (const Environment& transport : real_transports()) {
    jobs.emplace_back(2, Words{"unread", "32000000"}, transport);
    // Over the fabric even the goodbye waits for its reader.
    if (transport.contains("FI_PROVIDER")) jobs.emplace_back(2, Words{"unread", "1"}, transport);
  }
  for (ScenarioJob& job : jobs) {
    job.start(1);
    job.start(0, {}, {{"RONDO_TIMEOUT", "4"}});
    job.wait_until_ready();
  }
  for (ScenarioJob& job : jobs) {
    const Finished sender = job[0].wait();
    CHECK(sender.code == 1);
    CHECK_THAT(sender.err, contains("rank 0: this rank has ended, and has waited 4") &&
                               contains("for rank 1 to take what was sent to it"));
  }
}

void check_flood_arrives(ScenarioJob& job) {
  const Finished sender = job[0].wait();
  const Finished receiver = job[1].wait();
  INFO(sender.err << receiver.err);
  CHECK(sender.code == 0);
  CHECK_THAT(receiver.out,
             contains("rank 0 has already finished") && contains("\ntook 64000000\n"));
}

TEST_CASE("a rank that finishes while its peer is busy loses none of what it sent") {
  const Environment transport = GENERATE(from_range(real_transports()));
  CAPTURE(transport);
  ScenarioJob job(2, {"flood", "1"}, transport);
  job.start_all();
  check_flood_arrives(job);
}

TEST_CASE("a rank that computes past the host timeout, with full sockets, is not declared dead") {
  if (!Hosts::available()) return;
  const Hosts hosts(2);
  Environment environment = GENERATE(from_range(real_transports()));
  if (environment["RONDO_TRANSPORT"] == "shm") return;
  environment["RONDO_HOST_TIMEOUT"] = "2";
  CAPTURE(environment);
  ScenarioJob job(2, {"flood", "6"}, environment, "10.77.0.1:7000");
  for (const int rank : {0, 1}) job.start(rank, hosts.on(rank));
  check_flood_arrives(job);
}

TEST_CASE("a rank that fills a slow link is not declared dead, nor are its neighbours") {
  if (!Hosts::available()) return;
  const Hosts hosts(2);
  // Reno fills any queue, and this one then holds up each packet for far longer than the timeout.
  for (const int host : {0, 1})
    hosts.run(host, "echo reno >/proc/sys/net/ipv4/tcp_congestion_control");
  hosts.run(2, "tc qdisc add dev lan1 root tbf rate 2mbit burst 128k limit 20m");
  // Ranks 2 and 3 send next to nothing across.
  ScenarioJob job(4, {"sum", "600000"}, {{"RONDO_HOST_TIMEOUT", "2"}}, "10.77.0.1:7000");
  for (int rank = 0; rank < 4; ++rank) job.start(rank, hosts.on(rank % 2));
  for (int rank = 0; rank < 4; ++rank) {
    const Finished finished = job[rank].wait();
    INFO(finished.err);
    CHECK(finished.code == 0);
  }
}

TEST_CASE("a rank that returns early is named by the others") {
  const Environment transport = GENERATE(from_range(real_transports()));
  CAPTURE(transport);
  ScenarioJob job(6, {"leave", "3"}, transport);
  job.start_all();
  for (const int rank : {0, 1, 2, 4, 5}) {
    CHECK_THAT(job[rank].wait().out,
               contains("barrier blames rank 3: ") && contains("has already finished"));
  }
}

TEST_CASE("ranks that never start are named by those that did") {
  ScenarioJob job(5, {"sum"}, {{"RONDO_TIMEOUT", "3"}});
  for (const int rank : {1, 0}) job.start(rank);
  ScenarioJob headless(2, {"sum"}, {{"RONDO_TIMEOUT", "0.3"}});
  headless.start(1);
  for (const int rank : {0, 1}) {
    const Finished finished = job[rank].wait();
    CHECK(finished.code == 1);
    CHECK_THAT(finished.err, contains("ranks 2-4 did not join the job within 3 s"));
  }
  CHECK_THAT(headless[1].wait().err, contains("cannot reach the rendezvous at 127.0.0.1:" +
                                              std::to_string(headless.port())));

  const Finished launched =
      run_process({program("rondo"), "run", "-n", "3", "sh", "-c",
                   R"([ "$RONDO_RANK" = 1 ] || exec "$0" sum)", program("scenario")});
  CHECK(launched.code == 1);
  CHECK_THAT(launched.err, contains("rank 1 exited with code 0 before the job had begun"));
}

TEST_CASE("running out of descriptors is a clear error") {
  const Environment transport = GENERATE(from_range(real_transports()));
  CAPTURE(transport);
  if (transport.at("RONDO_TRANSPORT") == "fabric") return;  // Its provider would run out first.
  ScenarioJob job(16, {"sum"}, transport);
  for (int rank = 0; rank < 15; ++rank) job.start(rank);
  job.start(15, {"prlimit", "--nofile=20:20"});
  const Finished starved = job[15].wait();
  CHECK(starved.code == 1);
  CHECK_THAT(starved.err, contains("Too many open files; this process may hold 20 descriptors"));
  for (int rank = 0; rank < 15; ++rank) CHECK_THAT(job[rank].wait().err, contains("rank 15"));
}

}  // namespace
}  // namespace rondo::test
