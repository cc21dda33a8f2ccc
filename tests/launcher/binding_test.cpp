#include <rondo/runtime/join/machine.hpp>
#include <rondo/tools/launcher/binding.hpp>

#include <sched.h>

#include <cstdlib>
#include <numeric>
#include <random>
#include <set>

#include "script_job.hpp"
#include "support/catch.hpp"
#include "support/ranks.hpp"
#include "support/skip.hpp"

namespace rondo::test {
namespace {

using detail::Cpus;
using Shares = std::vector<Cpus>;

bool has_hwloc() {
  if (HAS_HWLOC || std::getenv("RONDO_SHARED") != nullptr) return true;  // CI must have it.
  CHECK_THAT(run_process(script_job(1, "true", {"--bind"})).err, contains("--bind needs hwloc"));
  skip("hwloc was not found");
  return false;
}

bool has_two_cpus() {
  if (detail::allowed_cpus().size() < 2) skip("it needs two CPUs");
  return detail::allowed_cpus().size() >= 2;
}

Cpus first_cpus(int count) {
  Cpus cpus(count);
  std::iota(cpus.begin(), cpus.end(), 0);
  return cpus;
}

Shares dealt_on(const std::string& machine, const Cpus& allowed, int ranks) {
  ::setenv("HWLOC_SYNTHETIC", machine.c_str(), 1);
  const std::vector<detail::NumaDomain> domains = detail::numa_domains(allowed);
  ::unsetenv("HWLOC_SYNTHETIC");
  return detail::deal_cores(domains, ranks);
}

TEST_CASE("bound ranks get whole cores of one NUMA domain, and neighbours share a domain") {
  if (!has_hwloc()) return;
  // As on most servers, the second threads of all cores are numbered after the first.
  const std::string server = "pack:2 [numa] core:2 pu:2(indexes=0,4,1,5,2,6,3,7)";
  CHECK(dealt_on(server, first_cpus(8), 1) == Shares{{0, 1, 4, 5}});
  CHECK(dealt_on(server, first_cpus(8), 2) == Shares{{0, 1, 4, 5}, {2, 3, 6, 7}});
  CHECK(dealt_on(server, first_cpus(8), 3) == Shares{{0, 4}, {1, 5}, {2, 3, 6, 7}});
  CHECK(dealt_on(server, {1, 2, 3, 7}, 2) == Shares{{1}, {2, 3, 7}});
  CHECK(dealt_on(server, {2, 3, 6}, 2) == Shares{{2, 6}, {3}});
  // Two kinds of memory beside the same cores.
  CHECK(dealt_on("pack:2 [numa] [numa] core:2 pu:1", first_cpus(4), 2) == Shares{{0, 1}, {2, 3}});
  // Slow memory for the whole machine, and fast memory for each half.
  CHECK(dealt_on("[numa] pack:2 [numa] core:2 pu:1", first_cpus(4), 1) == Shares{{0, 1}});
}

TEST_CASE("more bound ranks than cores get hardware threads, and more than those are refused") {
  if (!has_hwloc()) return;
  const std::string machine = "pack:1 core:2 pu:2";
  CHECK(dealt_on(machine, first_cpus(4), 3) == Shares{{0, 1}, {2}, {3}});
  CHECK_THAT(error_of([&] { dealt_on(machine, first_cpus(4), 5); }).what(),
             contains("a CPU for each of 5 ranks, but this process may use 4"));
}

TEST_CASE("on any machine, bound ranks keep to the affinity, to one domain and to themselves") {
  if (!has_hwloc()) return;
  std::mt19937 chance(3);
  const auto up_to = [&](std::size_t most) { return static_cast<int>(1 + chance() % most); };
  for (int round = 0; round < 100; ++round) {
    const int domains = up_to(4);
    const int cores = up_to(5);
    const int threads = up_to(2);
    Cpus allowed = first_cpus(domains * cores * threads);
    std::erase_if(allowed, [&](int cpu) { return cpu != 0 && up_to(4) == 1; });
    const int ranks = up_to(allowed.size());
    CAPTURE(domains, cores, threads, allowed, ranks);
    const Shares shares =
        dealt_on("pack:" + std::to_string(domains) + " [numa] core:" + std::to_string(cores) +
                     " pu:" + std::to_string(threads),
                 allowed, ranks);
    REQUIRE(std::ssize(shares) == ranks);
    std::set<int> usable_cores;
    for (const int cpu : allowed) usable_cores.insert(cpu / threads);
    const int unit = ranks <= std::ssize(usable_cores) ? threads : 1;
    std::map<int, int> owners;
    for (int rank = 0; rank < ranks; ++rank) {
      const Cpus& share = shares[rank];
      REQUIRE(!share.empty());
      CHECK(std::ranges::includes(allowed, share));
      CHECK(share.front() / (cores * threads) == share.back() / (cores * threads));
      for (const int cpu : share) CHECK(owners.emplace(cpu / unit, rank).first->second == rank);
    }
  }
}

TEST_CASE("--bind confines each rank to a CPU of those that the launcher was given") {
  if (!has_hwloc() || !has_two_cpus()) return;
  const std::string first = std::to_string(detail::allowed_cpus()[0]);
  const std::string second = std::to_string(detail::allowed_cpus()[1]);
  const auto bound = [](const std::string& cpus, int ranks) {
    const std::string script = "echo $(grep Cpus_allowed_list /proc/self/status | cut -f2)";
    return run_process(
        within("taskset -c " + cpus + " \"$@\"", script_job(ranks, script, {"--bind"})));
  };
  CHECK(sorted_lines(bound(first + ',' + second, 2).out) == sorted_lines(first + '\n' + second));
  CHECK(bound(second, 1).out == second + '\n');
  const Finished crowded = bound(second, 2);
  CHECK(crowded.code == 1);
  CHECK(crowded.out == "");
  CHECK_THAT(crowded.err, contains("leave out --bind"));
  CHECK(run_process({program("rondo"), "topology", "--bind"}).code == 2);
}

TEST_CASE("a bound rank polls, though its own affinity is smaller than the job") {
  if (!has_hwloc() || !has_two_cpus()) return;
  const auto log_of = [](const std::string& wrapper, std::vector<std::string> options) {
    options.insert(options.begin(), {program("rondo"), "topology", "-n", "2"});
    return run_process(within(wrapper + " \"$@\"", options),
                       {.environment = {{"RONDO_LOG", "debug"}}})
        .err;
  };
  CHECK_THAT(log_of("", {"--bind"}), contains("may poll") && !contains("yields"));
  CHECK_THAT(log_of("taskset -c " + std::to_string(detail::allowed_cpus()[0]), {}),
             contains("yields") && !contains("may poll"));
}

TEST_CASE("only --bind loads hwloc") {
  if (!has_hwloc()) return;
  const ProcessOptions options{.environment = {{"LD_DEBUG", "files"}}};
  CHECK_THAT(run_process(script_job(1, "true"), options).err, !contains("libhwloc"));
  CHECK_THAT(run_process(script_job(1, "true", {"--bind"}), options).err, contains("libhwloc"));
}

TEST_CASE("a rank's seat counts only the ranks with its kernel and its cores") {
  const std::vector<detail::PeerInfo> cards{{.kernel = "a", .cores = {3}},
                                            {.kernel = "b", .cores = {3}},
                                            {.kernel = "a", .cores = {12}},
                                            {.kernel = "a", .cores = {3}},
                                            {.kernel = "a", .cores = {3}}};
  CHECK(detail::seat_of(cards, 3).place == 1);
  CHECK(detail::seat_of(cards, 3).ranks == 3);
  CHECK(detail::seat_of(cards, 2).place == 0);
  CHECK(detail::seat_of(cards, 2).ranks == 1);
}

TEST_CASE("ranks that outnumber their cores move to them in turn, and are not bound there") {
  if (!has_two_cpus()) return;
  const Cpus cpus = detail::allowed_cpus();
  const int cores = static_cast<int>(cpus.size());
  for (int place = 0; place <= cores; ++place) {
    // The kernel is free to move the thread on at once.
    bool arrived = false;
    for (int tries = 0; tries < 100 && !arrived; ++tries) {
      detail::take_seat({place, cores + 1});
      arrived = ::sched_getcpu() == cpus[place % cores];
    }
    CHECK(arrived);
    CHECK(detail::allowed_cpus() == cpus);
  }
}

}  // namespace
}  // namespace rondo::test
