// What a rank keeps for others is bounded in bytes, and is given back.
#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/background_rank.hpp>
#include <rondo/runtime/net/network.hpp>
#include <rondo/runtime/runtime.hpp>

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <thread>

#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/ranks.hpp"
#include "support/skip.hpp"

namespace rondo::test {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMiB = std::size_t{1} << 20U;

/// Leaves its elements untouched, so that a large one costs no memory.
template <class T>
struct Untouched : std::allocator<T> {
  template <class U>
  struct rebind {  // NOLINT(readability-identifier-naming)
    using other = Untouched<U>;
  };
  void construct(T* /*place*/) noexcept {}
};
using Page = std::array<char, 65536>;

struct Load {
  explicit Load(std::size_t mebibytes = 0) : pages(mebibytes * kMiB / sizeof(Page)) {}
  std::vector<Page, Untouched<Page>> pages;
};
using Pages = decltype(Load::pages);

struct Stuck {
  Channel<int>* go;
  Task<> handle(Unit) const { co_await go->receive(); }
  void handle(const Pages& /*pages*/) const {}
};

TEST_CASE("a mailbox takes no more than 256 MiB, however few messages that is") {
  const int receiver = GENERATE(0, 1);
  // Other ranks share as much among them.
  const int ranks = receiver == 0 ? 1 : 33;
  const std::size_t mebibytes = receiver == 0 ? 64 : 2;
  Channel<int> go(1);
  simulate({.ranks = ranks}, [&](Rank& rank) -> Task<> {
    if (rank.id() == receiver) rank.spawn<Stuck>(ActorOptions{.name = "stuck"}, &go);
    if (rank.id() == 0) {
      const ActorRef<Stuck> stuck = co_await rank.lookup<Stuck>(receiver, "stuck");
      co_await stuck.tell(Unit());
      int told = 0;
      for (; told < 10; ++told) {
        Load load(mebibytes);
        const Result<> taken = co_await attempt(timeout(1s, stuck.tell(moved(load.pages))));
        if (!taken) break;
      }
      CHECK(told == 4);
    }
    co_await rank.sleep(10s - rank.now());
    if (rank.id() == receiver) co_await go.send(0);
    co_await rank.linger();
  });
}

TEST_CASE("a thread that outruns its rank waits, once its jobs take up 256 MiB") {
  BackgroundRank rank;
  Channel<int> go(1);
  const Handle handle = rank.handle();
  const auto spawn = [&](Rank& own) { return own.spawn<Stuck>(&go); };
  const ActorRef<Stuck> stuck = handle.submit(spawn).get();
  handle.tell(stuck, Unit()).get();
  std::atomic<int> submitted = 0;
  std::vector<Future<void>> futures;
  std::thread producer([&] {
    for (; submitted < 10; ++submitted) {
      Load load(64);
      futures.push_back(handle.ask(stuck, moved(load.pages)));
    }
  });
  CHECK(eventually([&] { return submitted == 4; }));
  CHECK_FALSE(eventually([&] { return submitted > 4; }, 200ms));
  rank.start([&](Rank&) { return go.send(0); }).get();
  producer.join();
  for (Future<void>& future : futures) future.get();
}

TEST_CASE("frames for a group that never comes are bounded") {
  const Error error = error_of([] {
    simulate({.ranks = 2}, [](Rank& rank) -> Task<> {
      const std::vector<std::byte> payload(detail::kLargestPayload);
      const detail::FrameHeader header{.kind = frame_kind(detail::Protocol::channels, 1),
                                       .channel = 77};
      detail::Network& network = detail::Network::current();
      for (int i = 0; rank.id() == 1 && i < 1100 && network.lost(0) == nullptr; ++i) {
        network.router.post(0, header, payload);
        co_await rank.sleep(1ms);
      }
      if (rank.id() == 0) co_await rank.lookup<Stuck>(1, "never");
    });
  });
  CHECK_THAT(error.what(), contains("rank 1 was cut off: it sent over 256 MiB"));
}

std::size_t mebibytes_in_status(const std::string& field) {
  const std::string status = read_file("/proc/self/status");
  return std::stoul(status.substr(status.find(field) + field.size())) / 1024;
}

struct Sink {
  void handle(const std::string& /*text*/) const {}
};

bool can_free_shared_pages() {
  void* page = ::mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  *static_cast<char*>(page) = 1;
  ::madvise(page, 1, MADV_REMOVE);
  const bool is_freed = *static_cast<char*>(page) == 0;
  ::munmap(page, 1);
  return is_freed;
}

TEST_CASE("links in shared memory use little of their rings, and idle ones give that back") {
  if (!can_free_shared_pages()) return skip("this system ignores MADV_REMOVE, as QEMU does");
  // One process has both ends of each link, so it counts each page twice.
  constexpr int kRanks = 18;
  const std::size_t before = mebibytes_in_status("RssShmem:");
  on_ranks("shm", kRanks, [&](Rank& rank) -> Task<> {
    rank.spawn<Sink>(ActorOptions{.name = "sink"});
    const Communicator world = co_await Communicator::world(rank);
    const ActorGroup<Sink> sinks = co_await rank.lookup_group<Sink>("sink");
    const std::string text(16'000, 'x');
    for (int i = 0; i < 70; ++i) co_await sinks.ask(text);
    co_await world.barrier();
    const std::size_t busy = mebibytes_in_status("RssShmem:") - before;
    CHECK(busy < 2 * kRanks * 2);
    CHECK(busy > kRanks);
    for (int i = 0; i < 600 && mebibytes_in_status("RssShmem:") - before > busy / 4; ++i) {
      co_await rank.sleep(100ms);
    }
    CHECK(mebibytes_in_status("RssShmem:") - before <= busy / 4);
    co_await rank.linger();
  });
}

TEST_CASE("shared buffers need only their own addresses") {
  const pid_t child = ::fork();
  if (child == 0) {
    const rlim_t room = (mebibytes_in_status("VmSize:") + 1024) * kMiB;
    const rlimit limit{room, room};
    ::setrlimit(RLIMIT_AS, &limit);
    int right = 0;
    simulate({.ranks = 3}, [&](Rank& rank) -> Task<> {
      const Communicator world = co_await Communicator::world(rank);
      for (int round = 0; round < 2; ++round) {
        SharedVector<int> values(2 * kMiB, rank.id());
        co_await world.allreduce(values);
        right += values.front() == 3 && values.back() == 3 ? 1 : 0;
      }
    });
    ::_exit(right);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  CHECK(WIFEXITED(status));
  CHECK(WEXITSTATUS(status) == 6);
}

TEST_CASE("many messages in flight match by source, tag and order") {
  constexpr int kCount = 3000;
  simulate({.ranks = 3}, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    std::vector<int> values(2 * kCount, -1);
    std::vector<Task<>> calls;
    const auto receive = [&](int i) -> Task<> {
      co_await world.receive(one(values[i]), 1 + i / kCount, i % kCount / 3);
    };
    for (int i = 0; i < kCount; ++i) {
      if (rank.id() == 0) {
        // The tags come in the other order, and each three times.
        const int place = kCount - 3 - i / 3 * 3 + i % 3;
        calls.push_back(receive(kCount + place));
        calls.push_back(receive(place));
      } else {
        values[i] = (rank.id() - 1) * kCount + i;
        calls.push_back(world.send(one(values[i]), 0, i / 3));
      }
    }
    co_await when_all(std::move(calls));
    int right = 0;
    for (int i = 0; i < 2 * kCount; ++i) right += values[i] == i ? 1 : 0;
    if (rank.id() == 0) CHECK(right == 2 * kCount);
  });
}

}  // namespace
}  // namespace rondo::test
