// faulty_rank FAULT: the ranks sum ones and print the result, and then rank 2 commits FAULT while
// the others wait for it.
#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/rank.hpp>
#include <rondo/runtime/run.hpp>

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

rondo::Task<> fail_soon() {
  co_await rondo::this_rank().sleep(std::chrono::milliseconds(20));
  throw std::runtime_error("out of cheese");
}

rondo::Task<> app(rondo::Rank& rank, const std::string& fault) {
  auto world = co_await rondo::Communicator::world(rank);
  std::vector<int> ones(1, 1);
  co_await world.allreduce(ones);
  std::printf("%d\n", ones[0]);
  if (rank.id() == 2 && fault == "throw") throw std::runtime_error("out of cheese");
  if (rank.id() == 2 && fault == "exit") _exit(9);
  if (rank.id() == 2 && fault == "kill") std::raise(SIGKILL);
  if (rank.id() == 2 && fault == "fork") {
    if (::fork() != 0) std::raise(SIGKILL);
    ::sleep(60);  // The launcher ends it sooner.
    _exit(0);
  }
  if (fault == "escalate") {
    if (rank.id() == 2) rondo::background(fail_soon());
    if (rank.id() == 0) co_await rank.sleep(std::chrono::milliseconds(100));
    // The others turn the loss into an error of their own, and exit first.
    const bool met = static_cast<bool>(co_await rondo::attempt(world.barrier()));
    if (!met) _exit(1);
  }
  co_await world.barrier();
}

}  // namespace

int main(int argc, char** argv) {
  const std::string fault = argc > 1 ? argv[1] : "";
  const int code = rondo::run([&](rondo::Rank& rank) { return app(rank, fault); });
  if (fault == "escalate") ::usleep(250'000);
  return code;
}
