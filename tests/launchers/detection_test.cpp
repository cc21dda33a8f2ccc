#include <rondo/runtime/join/detection.hpp>

#include <unistd.h>

#include <sstream>
#include <utility>

#include "support/catch.hpp"

using namespace rondo;
using detail::Settings;

namespace {

/// The settings of a process whose whole environment is VARIABLES, as in "A=1 B=2".
Settings under(const std::string& variables, const Options& options = {}) {
  std::vector<std::string> entries;
  std::istringstream words(variables);
  for (std::string word; words >> word;) entries.push_back(word);
  std::vector<char*> pointers(entries.size() + 1);
  for (std::size_t i = 0; i < entries.size(); ++i) pointers[i] = entries[i].data();
  struct Restore {
    char** before;
    ~Restore() { environ = before; }
  } const restore{std::exchange(environ, pointers.data())};
  return detail::settle(options);
}

std::string place(const std::string& variables, const Options& options = {}) {
  const Settings settings = under(variables, options);
  return std::to_string(settings.rank) + "/" + std::to_string(settings.size) + " " +
         settings.rendezvous;
}

const std::string kRondo = " RONDO_RANK=1 RONDO_SIZE=2 RONDO_RENDEZVOUS=own:7 ";
const std::string kPlain = " RANK=2 WORLD_SIZE=3 MASTER_ADDR=head MASTER_PORT=29500 ";
const std::string kTorchrun = kPlain + "TORCHELASTIC_RUN_ID=none ";
const std::string kPmix = " PMIX_RANK=4 PMIX_NAMESPACE=outer ";
const std::string kBatch = " SLURM_JOB_ID=10 SLURM_PROCID=0 SLURM_NTASKS=8 ";
const std::string kStep =
    " SLURM_JOB_ID=10 SLURM_STEP_ID=3 SLURM_PROCID=5 SLURM_STEP_NUM_TASKS=8 "
    "SLURM_STEP_NODELIST=gpu[07-08] ";

}  // namespace

TEST_CASE("each launcher's variables give a rank, a size and a place to meet") {
  CHECK(place("") == "0/1 ");
  CHECK(place(kRondo) == "1/2 own:7");
  CHECK(place(kPlain) == "2/3 head:29500");
  CHECK(place(kTorchrun) == "2/3 head:19501");
  CHECK(place(kStep) == "5/8 gpu07:20613");
  CHECK(place("PMI_RANK=1 PMI_SIZE=4 RONDO_RENDEZVOUS=a:1") == "1/4 a:1");
  CHECK(place("JOB_COMPLETION_INDEX=3 RONDO_SIZE=4 RONDO_RENDEZVOUS=a:1") == "3/4 a:1");
  CHECK(place("JOB_COMPLETION_INDEX=3 WORLD_SIZE=4 MASTER_ADDR=::1 MASTER_PORT=9") ==
        "3/4 [::1]:9");
}

TEST_CASE("of nested launchers, the inner one wins") {
  CHECK(place(kRondo + kTorchrun + kPmix + kStep) == "1/2 own:7");
  CHECK(place(kTorchrun + kPmix + kStep) == "2/3 head:19501");
  CHECK(place(kPlain + kStep + "JOB_COMPLETION_INDEX=0") == "2/3 head:29500");
  CHECK(place(kStep + "JOB_COMPLETION_INDEX=0 WORLD_SIZE=2") == "5/8 gpu07:20613");
  CHECK(place(kRondo, {.rank = 0, .size = 9, .rendezvous = "mine:2"}) == "0/9 mine:2");
}

TEST_CASE("an address that the user gives replaces the launcher's") {
  CHECK(place(kTorchrun + "RONDO_RENDEZVOUS=a:1") == "2/3 a:1");
  CHECK(place(kStep + "MASTER_ADDR=a MASTER_PORT=1") == "5/8 a:1");
  CHECK(place(kPlain + "RONDO_RENDEZVOUS=a:1", {.rendezvous = "mine:2"}) == "2/3 mine:2");
}

TEST_CASE("a program on its own inside an allocation is a job of one") {
  CHECK(place(kBatch) == "0/1 ");
  CHECK(place(kBatch + "RONDO_RENDEZVOUS=a:1 MASTER_ADDR=a MASTER_PORT=1") == "0/1 ");
  CHECK(place(kBatch + "SLURM_STEP_ID=4294967290 SLURM_STEP_NUM_TASKS=8") == "0/1 ");
  CHECK(place("JOB_COMPLETION_INDEX=3") == "0/1 ");
}

TEST_CASE("a job is kept on loopback only if its own launcher has one machine") {
  CHECK(under(kTorchrun + "LOCAL_WORLD_SIZE=3").one_machine);
  CHECK(!under(kTorchrun + "LOCAL_WORLD_SIZE=1").one_machine);
  CHECK(under(kStep + "SLURM_STEP_NUM_NODES=1").one_machine);
  CHECK(!under(kStep + "SLURM_STEP_NUM_NODES=2").one_machine);
  CHECK(!under(kPlain + kStep + "SLURM_STEP_NUM_NODES=1").one_machine);
}

TEST_CASE("a half-set environment is refused, naming what is missing") {
  const auto refuses = [](const std::string& variables, const std::string& text) {
    CHECK_THROWS_WITH(under(variables), contains(text));
  };
  refuses("RONDO_RANK=0", "RONDO_SIZE is not");
  refuses("RONDO_SIZE=2", "RONDO_RANK is not");
  refuses("RONDO_RENDEZVOUS=a:1 JOB_COMPLETION_INDEX=0", "RONDO_SIZE is not");
  refuses("RANK=0", "WORLD_SIZE is not");
  refuses("WORLD_SIZE=2", "but RANK is not");
  refuses("RANK=0 WORLD_SIZE=2", "set RONDO_RENDEZVOUS");
  refuses("RANK=0 WORLD_SIZE=2 MASTER_ADDR=a", "MASTER_PORT is not");
  refuses("RANK=0 WORLD_SIZE=2 MASTER_PORT=1", "MASTER_ADDR is not");
  refuses("TORCHELASTIC_RUN_ID=x", "but RANK is not");
  refuses("TORCHELASTIC_RUN_ID=x RANK=0 WORLD_SIZE=2", "MASTER_ADDR is not");
  refuses("PMIX_RANK=0", "PMIX_NAMESPACE is not");
  refuses("SLURM_STEP_NUM_TASKS=2 SLURM_STEP_ID=0", "SLURM_PROCID is not");
  refuses("RANK=two WORLD_SIZE=2", "RANK is \"two\"");
  refuses("RANK=2 WORLD_SIZE=2 RONDO_RENDEZVOUS=a:1", "no rank 2 in a job of 2");
}

TEST_CASE("the first host of a Slurm list is found") {
  CHECK(detail::first_slurm_host("alone") == "alone");
  CHECK(detail::first_slurm_host("gpu-a,gpu-b") == "gpu-a");
  CHECK(detail::first_slurm_host("n-[009-012,40],m1") == "n-009");
  CHECK(detail::first_slurm_host("rack[2,5]-n[1-3]x") == "rack2-n1x");
}
