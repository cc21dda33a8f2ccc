// Long buffers, which other ranks read where they lie: through the kernel, or through a mapping.
#include <rondo/collectives/communicator.hpp>
#include <rondo/collectives/shared_allocator.hpp>
#include <rondo/runtime/runtime.hpp>

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <numeric>

#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/ranks.hpp"
#include "support/skip.hpp"

namespace rondo::test {
namespace {

/// Adds to `wrong`. There are enough calls for a trial of both ways, and some after it.
Task<> deal_long_parts(Rank& rank, int& wrong) {
  constexpr int kPart = 40'000;
  const Communicator world = co_await Communicator::world(rank);
  std::vector<int> input(std::size_t{kPart} * rank.size());
  std::vector<int> output(input.size());
  for (int call = 0; call < 12; ++call) {
    const auto value = [&](int from, int index) { return (call * 8 + from) * 1'000'000 + index; };
    std::iota(input.begin(), input.end(), value(rank.id(), 0));
    co_await world.allgather(std::span(input).first(kPart), output);
    for (int i = 0; i < std::ssize(output); ++i) wrong += output[i] != value(i / kPart, i % kPart);

    // Now and then one rank alone works in place, and so has no input to offer.
    std::vector<int>& dealt = call % 5 == 4 && rank.id() == 1 ? input : output;
    co_await world.alltoall(input, dealt);
    for (int i = 0; i < std::ssize(dealt); ++i) {
      wrong += dealt[i] != value(i / kPart, rank.id() * kPart + i % kPart);
    }
  }
}

/// Gives the status of a child process in which the kernel answers every such copy with `action`.
int status_if_kernel_answers(std::uint32_t action) {
  const pid_t child = ::fork();
  if (child == 0) {
    std::array<sock_filter, 4> steps{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                      BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_readv, 0, 1),
                                      BPF_STMT(BPF_RET, action),
                                      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)}};
    const sock_fprog filter{steps.size(), steps.data()};
    ::prctl(PR_SET_DUMPABLE, 0);
    ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) ::_exit(2);
    int wrong = 0;
    simulate({.ranks = 3}, [&](Rank& rank) { return deal_long_parts(rank, wrong); });
    ::_exit(wrong == 0 ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  return status;
}

TEST_CASE("long parts arrive whole, whichever way each call takes") {
  int wrong = 0;
  on_ranks(GENERATE("sim", "shm"), GENERATE(2, 3),
           [&](Rank& rank) { return deal_long_parts(rank, wrong); });
  CHECK(wrong == 0);
}

TEST_CASE("the kernel is asked to copy long parts, and may refuse") {
  if (::prctl(PR_GET_SECCOMP) < 0) return skip("this system has no seccomp, as under QEMU");
  CHECK(WTERMSIG(status_if_kernel_answers(SECCOMP_RET_KILL_PROCESS)) == SIGSYS);
  CHECK(status_if_kernel_answers(SECCOMP_RET_ERRNO | EPERM) == 0);
}

TEST_CASE("no rank keeps a mapping of shared buffers that were freed, or whose rank is gone") {
  constexpr std::size_t kCount = std::size_t{2} << 20U;
  // By their length, as the kernel joins neighbours.
  const auto views = [] {
    std::size_t bytes = 0;
    for (const std::string& line : lines_of(read_file("/proc/self/maps"))) {
      if (line.find("memfd:rondo", line.find(" r--s ")) == std::string::npos) continue;
      bytes +=
          std::stoul(line.substr(line.find('-') + 1), nullptr, 16) - std::stoul(line, nullptr, 16);
    }
    return bytes / (kCount * sizeof(int));
  };
  on_ranks("shm", 3, [&](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    for (int round = 0; round < 4; ++round) {
      SharedVector<int> values(kCount);
      co_await world.allreduce(values);
      co_await world.barrier();
    }
    CHECK(views() == 3 * 2);
    co_await world.barrier();

    std::vector<SharedVector<int>> kept(2, SharedVector<int>(kCount));
    co_await world.barrier();  // These ranks have one arena, and each has just freed a vector.
    for (SharedVector<int>& values : kept) co_await world.allreduce(values);
    if (rank.id() == 2) co_return;
    const Communicator rest = co_await world.shrink();
    co_await rest.barrier();
    for (int i = 0; i < 1000 && views() > 4; ++i)
      co_await rank.sleep(std::chrono::milliseconds(10));
    CHECK(views() == 2 * 2);
    co_await rest.barrier();
  });
}

}  // namespace
}  // namespace rondo::test
