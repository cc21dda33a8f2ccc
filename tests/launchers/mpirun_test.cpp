#include <cstdlib>
#include <filesystem>

#include "sums.hpp"
#include "support/catch.hpp"
#include "support/skip.hpp"

using namespace rondo::test;

namespace {

bool has_mpirun() {
  if (!std::string(RONDO_MPIRUN).empty()) return true;
  if (std::getenv("RONDO_SHARED") != nullptr) FAIL("CI must have Open MPI and PMIx's headers");
  skip("Open MPI or PMIx's headers are missing");
  return false;
}

Finished mpirun(Lines arguments, Variables variables = {}) {
  const TemporaryFolder sessions;
  variables.insert({{"OMPI_ALLOW_RUN_AS_ROOT", "1"},
                    {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
                    {"OMPI_MCA_pml", "ob1"},
                    {"OMPI_MCA_btl", "self,tcp"},
                    {"OMPI_MCA_btl_tcp_if_include", "lo"},
                    {"OMPI_MCA_oob_tcp_if_include", "lo"},
                    {"TMPDIR", sessions.path()}});
  arguments.insert(arguments.begin(), {RONDO_MPIRUN, "--oversubscribe", "--bind-to", "none"});
  return run_process(arguments, {.environment = variables});
}

void check_sums(const Finished& job, const Lines& expected) {
  INFO(job.err);
  CHECK(job.code == 0);
  CHECK(sorted(job.out) == expected);
}

// Open MPI does not free all that it allocates.
const Variables kLeaksAllowed{{"ASAN_OPTIONS", "detect_leaks=0"}};

}  // namespace

TEST_CASE("mpirun's ranks run one job after another, whatever launcher is around mpirun") {
  if (!has_mpirun()) return;
  check_sums(mpirun({"-n", "3", program("summing_rank"), "rondo", "idle", "idle", "rondo"},
                    {{"RANK", "0"}, {"WORLD_SIZE", "1"}}),
             sums(3, 2));
  check_sums(mpirun({"-n", "1", program("summing_rank"), "rondo"}), sums(1));
}

TEST_CASE("rondo and MPI share a program, whichever starts first") {
  if (!has_mpirun()) return;
  const std::string rank = program("summing_rank");
  check_sums(mpirun({"-n", "2", rank, "mpi", "rondo", "mpi"}, kLeaksAllowed), sums(2, 3));
  check_sums(mpirun({"-n", "2", rank, "rondo", "mpi", "rondo"}, kLeaksAllowed), sums(2, 3));
}

TEST_CASE("ranks under different PMIx servers find each other") {
  if (!has_mpirun()) return;
  // In place of ssh, this starts each host's daemon here.
  const TemporaryFolder folder;
  const std::string agent = folder.write("agent", R"(#!/bin/sh
export TMPDIR="$TMPDIR/$1"
mkdir "$TMPDIR"
shift
exec sh -c "$*"
)");
  std::filesystem::permissions(agent, std::filesystem::perms::owner_all);
  check_sums(mpirun({"--host", "one:2,two:1", "-n", "3", program("summing_rank"), "rondo", "rondo"},
                    {{"OMPI_MCA_plm_rsh_agent", agent},
                     {"OMPI_MCA_plm_rsh_no_tree_spawn", "1"},
                     {"OMPI_MCA_if_base_do_not_resolve", "1"},
                     {"OMPI_MCA_rtc", "^hwloc"},
                     {"RONDO_INTERFACE", "127.0.0.1"}}),
             sums(3, 2));
}

TEST_CASE("under mpirun, the timeout names the rank that has not come") {
  if (!has_mpirun()) return;
  const Finished job =
      mpirun({"-n", "1", program("summing_rank"), "rondo", ":", "-n", "1", "sleep", "600"},
             {{"RONDO_TIMEOUT", "2"}});
  CHECK(job.code != 0);
  CHECK_THAT(job.err, contains("rank 1 did not join"));
}

TEST_CASE("a job that rondo run starts under mpirun is a job of its own") {
  if (!has_mpirun()) return;
  check_sums(
      mpirun({"-n", "2", program("rondo"), "run", "-n", "3", program("summing_rank"), "rondo"}),
      sums(3, 2));
}

TEST_CASE("every collective gives the integers that Open MPI gives") {
  if (!has_mpirun()) return;
  Variables variables = kLeaksAllowed;
  variables["RONDO_TRANSPORT"] = GENERATE("shm", "tcp");
  check_sums(mpirun({"-n", "5", program("mpi_twin")}, variables), Lines(5, "compared 280"));
}
