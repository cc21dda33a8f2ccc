#include <algorithm>
#include <csignal>

#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/skip.hpp"

using namespace rondo::test;
using Lines = std::vector<std::string>;

namespace {

Lines output_of(const std::string& example, int ranks = 0) {
  Lines command{program(example)};
  if (ranks > 0) {
    command.insert(command.begin(), {program("rondo"), "run", "-n", std::to_string(ranks)});
  }
  const Finished run = run_process(command);
  INFO(run.err);
  REQUIRE(run.code == 0);
  return lines_of(run.out);
}

/// Runs an example on four ranks, of which it kills one.
Finished after_a_kill(const std::string& example) {
  const Finished run =
      run_process({program("rondo"), "run", "-n", "4", "--keep-going", program(example), "kill"});
  CHECK(run.code == 128 + SIGKILL);
  CHECK_THAT(run.err, !contains("exited with code"));
  return run;
}

}  // namespace

TEST_CASE("the README's program sums over the ranks") {
  CHECK(output_of("hello") == Lines{"rank 0 of 1 has 1"});
  Lines lines = output_of("hello", 2);
  std::ranges::sort(lines);
  CHECK(lines == Lines{"rank 0 of 2 has 2", "rank 1 of 2 has 2"});
}

TEST_CASE("the tutorial's program counts primes, also with a rank killed, and in simulation") {
  const std::string answer = "168 primes below 1000";
  CHECK(output_of("primes") == Lines{answer});
  CHECK(output_of("primes", 4) == Lines{answer});
  CHECK(lines_of(after_a_kill("primes").out) == Lines{answer});
  const Finished test = run_process({program("primes"), "test"});
  CHECK_THAT(test.out, contains("200 runs were right") && !contains(" 0 had a crash"));
}

TEST_CASE("the collectives example reduces, splits and sends, and counts the survivors") {
  const std::string tour = "average 1.5, highest 3, last even rank 2, left neighbour 3";
  CHECK(output_of("collectives", 4) == Lines{tour, "4 ranks were counted"});
  CHECK(lines_of(after_a_kill("collectives").out) == Lines{tour, "3 ranks were counted"});
}

TEST_CASE("the example in MPI's style finds pi") {
  CHECK(output_of("from_mpi") == Lines{"pi is about 3.14159"});
  CHECK(output_of("from_mpi", 3) == Lines{"pi is about 3.14159"});
}

TEST_CASE("the actors example counts words, alone and on three ranks") {
  CHECK(output_of("actors") == Lines{"\"round\" came 3 times", "words on rank 0: 4"});
  CHECK(output_of("actors", 3) == Lines{"\"round\" came 3 times", "words on rank 0: 1",
                                        "words on rank 1: 1", "words on rank 2: 2"});
}

TEST_CASE("the supervision example restarts twice, and then escalates") {
  const std::string start = "the divider starts with 100";
  Lines lines = output_of("supervision");
  REQUIRE(lines.size() > 2);
  CHECK_THAT(lines.back(), contains("the auditor says") && contains("division by zero"));
  lines.pop_back();
  CHECK_THAT(lines.back(), contains("the office has stopped") && contains("division by zero"));
  lines.pop_back();
  for (std::string& line : lines) {
    if (line.starts_with("failed: ") && line.ends_with("division by zero")) line = "failed";
  }
  CHECK(lines == Lines{start, "divided by 5: 20", "failed", start, "divided by 4: 25", "failed",
                       start, "failed"});
}

TEST_CASE("the concurrency example sums, races and times out") {
  const Lines lines = output_of("concurrency");
  REQUIRE(lines.size() == 4);
  CHECK(lines[0] == "the squares add up to 385");
  CHECK(lines[1] == "the tortoise is unwound");
  CHECK(lines[2] == "task 1 won the race");
  CHECK_THAT(lines[3], contains("10 ms") && contains("a value from a channel"));
}

TEST_CASE("the Asio example runs two ranks on its loop") {
  CHECK(output_of("embed_asio") ==
        Lines{"rank 1 answers 42", "a rank has ended", "a rank has ended"});
}

TEST_CASE("the libuv example passes ticks to its rank") {
  if (!HAS_LIBUV) return skip("libuv was not found");
  CHECK(output_of("embed_libuv") == Lines{"the rank got tick 1 from libuv",
                                          "the rank got tick 2 from libuv",
                                          "the rank got tick 3 from libuv"});
}

TEST_CASE("the thread example loses no deposit") {
  CHECK(output_of("embed_thread") == Lines{"the balance is 2000"});
}

TEST_CASE("the simulation example finds its bug, replays it, and passes once it is fixed") {
  const Finished found = run_process({program("simulation")});
  CHECK(found.code == 1);
  CHECK_THAT(found.out, contains("counted 1 of 2 ranks"));
  const std::size_t at = found.err.find("RONDO_SEED=");
  REQUIRE(at != std::string::npos);
  const int seed = std::stoi(found.err.substr(found.err.find('=', at) + 1));
  const auto replay = [](int number) {
    return run_process({program("simulation")},
                       {.environment = {{"RONDO_SEED", std::to_string(number)}}});
  };
  CHECK(replay(seed).out == found.out);
  if (seed > 0) CHECK(replay(seed - 1).code == 0);
  CHECK(run_process({program("simulation"), "fixed"}).out == "no seed fails\n");
}

TEST_CASE("the example to look into ends by itself, unless it is told to hang") {
  CHECK(output_of("seeing_inside", 3) == Lines{"6 loaves"});
  const Finished hung = run_process(
      {program("rondo"), "run", "-n", "3", "--timeout", "0.5", program("seeing_inside"), "hang"});
  CHECK(hung.code == 1);
  CHECK_THAT(hung.err, contains("rondo: waiting:\n  rank 0  "));
  CHECK_THAT(hung.err, !contains("died") && !contains("failed"));
}

TEST_CASE("the training example converges as well when both leaders are replaced") {
  const std::string weights = "weights 2.000 -1.000 0.500";
  CHECK(output_of("elastic") == Lines{weights});
  const Finished run = run_process({program("rondo"), "run", "-n", "4", "--nodes", "0,0,1,1",
                                    "--replace", "2", program("elastic"), "0", "2"});
  INFO(run.err);
  CHECK(run.code == 0);
  CHECK_THAT(run.out, contains("rank 5 has joined after 150 steps") && contains(weights));
}
