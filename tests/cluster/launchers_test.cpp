// `rondo run --nnodes`, with each launcher on a host of its own.
#include <csignal>

#include "hosts.hpp"
#include "support/catch.hpp"

namespace rondo::test {
namespace {

/// Ranks 0-2 on host 0, rank 3 on host 1, and ranks 4 and 5 on host 2. Node 0 starts last.
struct SixRanks {
  SixRanks(const Hosts& hosts, const std::string& rendezvous, const Words& command) {
    const Environment environment{{"RONDO_SECRET", "known to all"}, {"RONDO_HOST_TIMEOUT", "2"}};
    for (int node = 2; node >= 0; --node) {
      Words words = hosts.on(node);
      words.insert(words.end(),
                   {program("rondo"), "run", "-n", std::to_string(kRanks[node]), "--nnodes=3",
                    "--node-rank=" + std::to_string(node), "--rendezvous=" + rendezvous});
      words.insert(words.end(), command.begin(), command.end());
      launchers[node] =
          std::make_unique<Process>(words, ProcessOptions{.environment = environment});
    }
  }
  void wait_until_ready() const {
    for (int node = 0; node < 3; ++node) {
      REQUIRE(eventually([&] { return lines_of(launchers[node]->out()).size() >= kRanks[node]; }));
    }
  }

  static constexpr std::array<std::size_t, 3> kRanks{3, 1, 2};
  std::array<std::unique_ptr<Process>, 3> launchers;
};

TEST_CASE("launchers on three hosts, with unequal numbers of ranks, make one job") {
  if (!Hosts::available()) return;
  const Hosts hosts(3);
  const std::string rendezvous = GENERATE("10.77.0.1:7000", "[fd77::1]:7000");
  CAPTURE(rendezvous);
  const SixRanks job(hosts, rendezvous, {program("scenario"), "sum"});
  for (int node = 0; node < 3; ++node) {
    const Finished finished = job.launchers[node]->wait();
    CHECK(finished.code == 0);
    CHECK(finished.err == "");
    Words lines = lines_of(finished.out);
    std::erase(lines, "took 0");
    CHECK(lines == Words(SixRanks::kRanks[node], "nodes 0 0 0 1 2 2"));
  }
}

TEST_CASE("the launchers of all hosts name a killed rank, and not those that lost it") {
  if (!Hosts::available()) return;
  const Hosts hosts(3);
  const TemporaryFolder files;
  const SixRanks job(hosts, "10.77.0.1:7000",
                     {"sh", "-c", R"(echo $$ >"$1$RONDO_RANK"; exec "$0" busy)",
                      program("scenario"), files / "id"});
  job.wait_until_ready();
  ::kill(std::stoi(read_file(files / "id3")), SIGKILL);
  for (const auto& launcher : job.launchers) {
    const Finished finished = launcher->wait();
    CHECK(finished.code == 128 + SIGKILL);
    CHECK_THAT(finished.err, contains("rondo: rank 3 was killed by SIGKILL"));
  }
}

TEST_CASE("when a host goes silent every launcher ends, and the others name a rank of that host") {
  if (!Hosts::available()) return;
  const Hosts hosts(3);
  const auto [silent, its_ranks, talking] = GENERATE(table<int, std::string, bool>({
      {1, "3", true},
      {0, "[012]", true},
      {2, "[45]", false},
  }));
  CAPTURE(silent, talking);
  const SixRanks job(hosts, "10.77.0.1:7000",
                     talking ? Words{program("scenario"), "busy"}
                             : Words{"sh", "-c", "echo ready; exec sleep 600"});
  job.wait_until_ready();
  hosts.run(
      silent,
      "nft 'table inet cut { chain in { type filter hook input priority 0; iifname != lo drop; }; "
      "chain out { type filter hook output priority 0; oifname != lo drop; }; }'");
  for (int node = 0; node < 3; ++node) {
    const Finished finished = job.launchers[node]->wait();
    INFO("node " << node << ":\n" << finished.err);
    CHECK(finished.code == 1);
    if (node == silent) continue;
    CHECK_THAT(lines_of(finished.err).back(),
               Catch::Matchers::Matches("rondo: rank (" + its_ranks +
                                        " was lost with the launcher .*|. "
                                        "exited with code 1 after it lost rank " +
                                        its_ranks + ")"));
  }
}

}  // namespace
}  // namespace rondo::test
