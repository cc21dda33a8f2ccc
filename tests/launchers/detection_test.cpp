#include <rondo/runtime/error.hpp>
#include <rondo/runtime/join/detection.hpp>
#include <rondo/runtime/join/slurm.hpp>

#include <pty.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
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

/// What a process logs, and then its `place`, on a terminal of its own. It is in the process group
/// of Slurm's task, or in another, as under a shell with job control.
std::string place_on_terminal(const std::string& variables, bool in_tasks_group) {
  int terminal = -1;
  const pid_t child = forkpty(&terminal, nullptr, nullptr, nullptr);
  if (child == 0) {
    const std::string task = std::to_string(in_tasks_group ? getpid() : getppid());
    try {
      std::fputs(place(variables + " SLURM_TASK_PID=" + task).c_str(), stderr);
    } catch (const Error& error) {
      std::fputs(error.what(), stderr);
    }
    _exit(0);
  }
  REQUIRE(child > 0);
  std::string text;
  for (char letter = 0; read(terminal, &letter, 1) == 1;) text += letter;
  close(terminal);
  waitpid(child, nullptr, 0);
  return text;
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
  CHECK(place(kBatch + "SLURM_STEP_ID=-6 SLURM_STEP_NUM_TASKS=8") == "0/1 ");
  CHECK_THAT(place_on_terminal("JOB_COMPLETION_INDEX=3", true),
             contains("this pod is a job of one\r\n0/1 "));
}

TEST_CASE("the first task on the node that is dialled holds a Slurm step's rendezvous") {
  const auto holds = [](const std::string& variables) {
    return under(kStep + variables).holds_rendezvous;
  };
  CHECK(holds("SLURMD_NODENAME=gpu07 SLURM_LOCALID=0") == true);
  CHECK(holds("SLURMD_NODENAME=gpu07 SLURM_LOCALID=1") == false);
  CHECK(holds("SLURMD_NODENAME=gpu08 SLURM_LOCALID=0") == false);
  // The user's address is on rank 0's host.
  CHECK(!holds("SLURMD_NODENAME=gpu07 SLURM_LOCALID=0 RONDO_RENDEZVOUS=a:1").has_value());
}

TEST_CASE("a command in the shell of srun --pty is a job of one, and the task itself is a rank") {
  const std::string task =
      "SLURM_JOB_ID=10 SLURM_STEP_ID=3 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4 "
      "SLURM_STEP_NODELIST=gpu07 SLURM_PTY_PORT=9 ";
  const std::string pmi2 = "PMI_RANK=0 PMI_SIZE=4 PMI_JOBID=10.3";
  for (const std::string& mpi :
       {std::string(), pmi2, std::string("PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.10.3")}) {
    CHECK_THAT(place_on_terminal(task + mpi, false), contains("srun --overlap`\r\n0/1 "));
  }
  CHECK(place_on_terminal(task, true) == "0/4 gpu07:20613");
  CHECK(place_on_terminal(task + pmi2, true) == "0/4 gpu07:20613");
  CHECK(place_on_terminal(task + pmi2 + " MPI_LOCALNRANKS=2 RONDO_RENDEZVOUS=a:1", false) ==
        "0/4 a:1");
}

TEST_CASE("MPICH's ranks on one machine need no address, even under srun's PMIx") {
  std::array<int, 2> proxy{};
  REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, proxy.data()) == 0);
  const std::string rank = "PMI_RANK=1 PMI_SIZE=4 PMI_FD=" + std::to_string(proxy[0]);
  const std::string expected = "1/4 127.0.0.1:" + std::to_string(20'000 + getpid() % 9'000);
  CHECK(place(rank + " MPI_LOCALNRANKS=4") == expected);
  CHECK(place(rank + " MPI_LOCALNRANKS=4 PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.10.3" + kStep) ==
        expected);
  CHECK_THROWS_WITH(under(rank + " MPI_LOCALNRANKS=2"), contains("set RONDO_RENDEZVOUS"));
  close(proxy[0]);
  close(proxy[1]);
  CHECK_THROWS_WITH(under(rank + " MPI_LOCALNRANKS=4"), contains("set RONDO_RENDEZVOUS"));
}

TEST_CASE("a launcher's several ranks are never taken for jobs of one") {
  CHECK(place("OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=4 RONDO_RENDEZVOUS=a:1") == "1/4 a:1");
  CHECK(place("RONDO_LAUNCHER=x" + kPlain + "PMI_RANK=1 PMI_SIZE=4 RONDO_RENDEZVOUS=a:1") ==
        "1/4 a:1");
  CHECK(place("MV2_COMM_WORLD_RANK=1 MV2_COMM_WORLD_SIZE=4 RONDO_RENDEZVOUS=a:1") == "1/4 a:1");
  CHECK(place("FLUX_TASK_RANK=1 FLUX_JOB_SIZE=4 RONDO_RENDEZVOUS=a:1") == "1/4 a:1");
  CHECK_THROWS_WITH(under("PMI_ID=0 PMI_PORT=a:1" + kStep), contains("mpiexec's -pmi-port"));
  CHECK_THROWS_WITH(under("PALS_RANKID=0"), contains("sets PALS_RANKID"));
  CHECK_THROWS_WITH(under("ALPS_APP_PE=0"), contains("sets ALPS_APP_PE"));

  const std::string mpich = " PMI_RANK=1 PMI_SIZE=4";
  CHECK_THROWS_WITH(under("RANK=0 WORLD_SIZE=1" + mpich), contains("PMI_SIZE is 4; unset RANK"));
  CHECK_THROWS_WITH(under("RANK=0 WORLD_SIZE=1" + kStep), contains("SLURM_STEP_NUM_TASKS is 8"));
  CHECK_THROWS_WITH(under("RANK=0 WORLD_SIZE=1 PMI_ID=0 MPI_LOCALNRANKS=4"),
                    contains("unset RANK"));
  CHECK_THROWS_WITH(under("RONDO_RANK=0 RONDO_SIZE=1 RONDO_LAUNCHER=x" + mpich),
                    contains("unset RONDO_RANK"));
  CHECK(place("RONDO_RANK=0 RONDO_SIZE=1" + mpich + kStep) == "0/1 ");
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
