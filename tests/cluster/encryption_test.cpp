#include <algorithm>

#include "cable.hpp"
#include "support/catch.hpp"

namespace rondo::test {
namespace {

/// On hosts 0 and 1, with nothing but the cable between them.
std::array<Finished, 2> run_across(const Cable::Meddler& meddler, const Words& scenario,
                                   const Environment& environment) {
  const Hosts hosts(2);
  const Cable cable(hosts, meddler);
  ScenarioJob job(2, scenario, environment, "10.99.0.1:7000");
  for (const int rank : {0, 1}) job.start(rank, hosts.on(rank));
  return {job[0].wait(), job[1].wait()};
}

TEST_CASE("neither data, a rank's description nor the cause of its failure shows on the wire") {
  if (!Cable::available()) return;
  const std::string setting = GENERATE("", "0");
  CAPTURE(setting);
  std::string overheard;
  const auto [first, second] = run_across(
      [&](int, std::span<char> data) { overheard.append(data.data(), data.size()); },
      {"spread", "DATA-MARKER"}, {{"RONDO_NODE", "NODE-MARKER"}, {"RONDO_ENCRYPT", setting}});
  CHECK_THAT(first.out, contains("barrier blames rank 1") && contains("DATA-MARKER"));
  CHECK(overheard.size() > 4'400'000);
  for (const char* marker : {"DATA-MARKER", "NODE-MARKER"}) {
    CHECK((overheard.find(marker) != std::string::npos) == (setting == "0"));
  }
}

TEST_CASE("a byte that is changed or replayed ends the link, and gives no wrong result") {
  if (!Cable::available()) return;
  const auto [harm, count] = GENERATE(table<std::string, std::string>(
      {{"change", "2"}, {"change", "100000"}, {"replay", "2"}, {"replay", "100000"}}));
  CAPTURE(harm, count);
  int segments = 0;
  bool is_done = false;
  std::string last;
  const auto meddle = [&, replays = harm == "replay"](int from, std::span<char> data) {
    if (from != 1 || data.empty() || is_done) return;
    is_done = ++segments > 100 && data.size() == last.size();
    if (is_done && replays) std::ranges::copy(last, data.begin());
    if (is_done && !replays) data[data.size() / 2] ^= 1;
    last.assign(data.data(), data.size());
  };
  const auto ranks = run_across(meddle, {"count", count}, {});
  CHECK(is_done);
  CHECK_THAT(ranks[0].err,
             contains("rank 1 was cut off: encrypted bytes on its link were changed"));
  for (const Finished& rank : ranks) {
    CHECK(rank.code == 1);
    CHECK_THAT(rank.out, !contains("wrong sum"));
  }
}

TEST_CASE("ranks that disagree on encryption are all told so") {
  if (!Hosts::available()) return;
  const Hosts hosts(2);
  const int plain = GENERATE(0, 1);
  ScenarioJob job(2, {"sum"}, {}, "10.77.0.1:7000");
  for (const int rank : {0, 1}) {
    job.start(rank, hosts.on(rank), {{"RONDO_ENCRYPT", rank == plain ? "0" : "1"}});
  }
  for (const int rank : {0, 1}) {
    CHECK_THAT(job[rank].wait().err,
               contains("but rank " + std::to_string(plain) + " has it off") &&
                   contains("the same RONDO_ENCRYPT"));
  }
}

}  // namespace
}  // namespace rondo::test
