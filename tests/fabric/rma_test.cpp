#include <rondo/collectives/communicator.hpp>

#include <sys/mman.h>
#include <sys/personality.h>

#include "fabric/demanding.hpp"
#include "fabric/polled_job.hpp"

namespace rondo::test {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kCount = std::size_t{1} << 20U;
constexpr std::size_t kBytes = kCount * sizeof(int);

Task<> check_sum(Communicator group, std::span<int> values, int base = 0) {
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = base + group.rank() + static_cast<int>(i);
  co_await group.allreduce(values);
  const int size = group.size();
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    wrong += values[i] != size * (base + static_cast<int>(i)) + size * (size - 1) / 2 ? 1 : 0;
  }
  CHECK(wrong == 0);
}

/// From rank 0 to rank 1.
Task<> check_message(Communicator group, std::size_t count) {
  Numbers values = group.rank() == 0 ? numbers(count) : Numbers(count);
  if (group.rank() == 0) co_await group.send(values, 1);
  if (group.rank() == 1) co_await group.receive(values, 0);
  CHECK((group.rank() > 1 || values == numbers(count)));
}

void on_demanding(int ranks, const std::function<Task<>(Communicator)>& work) {
  on_ranks("fabric:demanding", ranks, [&](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    co_await work(world);
    co_await world.barrier();
  });
}

TEST_CASE("a ring's chunks are written into inboxes, and do not travel as messages") {
  on_demanding(3, [](Communicator world) -> Task<> {
    std::vector<int> values(kCount);
    co_await check_sum(world, values);
    co_await world.barrier();
    if (world.rank() == 0) demands().bytes.clear();
    co_await world.barrier();
    co_await check_sum(world, values);
  });
  CHECK(demands().bytes[FI_WRITE] == 4 * kBytes);  // Each of P ranks sends 2(P-1)/P.
  CHECK(demands().bytes[FI_READ] == 3 * 8);        // A byte after each write.
  CHECK(demands().bytes[FI_SEND] < kBytes / 100);
  CHECK(demands().registrations[FI_REMOTE_WRITE | FI_REMOTE_READ] == 3 * 2);
}

TEST_CASE("a large message, and an actor's, is read from its sender's buffer") {
  on_demanding(2, [](Communicator world) { return check_message(world, 3 * kCount); });
  CHECK(demands().bytes[FI_READ] == 3 * kBytes);
  CHECK(demands().bytes[FI_SEND] < kBytes / 100);

  PolledJob job("demanding", 2,
                [](PolledJob&, Rank&, Echoes echoes) { return check_echo(echoes[1], kCount); });
  CHECK(job.run_until([&] { return job.led; }));
  CHECK(demands().bytes[FI_READ] == 2 * kBytes);
}

TEST_CASE("a buffer is registered once, and again whenever its addresses have new pages") {
  const std::string change = GENERATE("none", "munmap", "madvise", "mremap");
  CAPTURE(change);
  static constexpr std::size_t kSome = kCount / 8;  // Well within the usual ulimit -l.
  static constexpr std::size_t kSomeBytes = kSome * sizeof(int);
  const auto map = [](void* place, int flags) {
    return ::mmap(place, kSomeBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags,
                  -1, 0);
  };
  void* buffer = map(nullptr, 0);
  on_demanding(2, [&](Communicator world) -> Task<> {
    std::vector<int> received(kSome);
    for (int turn = 0; turn < 3; ++turn) {
      if (world.rank() == 1) {
        co_await world.receive(received, 0);
        CHECK(std::ranges::count(received, turn) == kSome);
        continue;
      }
      const std::span values(static_cast<int*>(buffer), kSome);
      std::ranges::fill(values, turn);
      co_await world.send(values, 1);
      // Only one page in the middle.
      if (change == "madvise") ::madvise(&values[kSome / 2], 4096, MADV_DONTNEED);
      if (change == "munmap" && ::munmap(buffer, kSomeBytes) == 0) map(buffer, MAP_FIXED);
      if (change == "mremap") {
        ::mremap(map(nullptr, 0), kSomeBytes, kSomeBytes, MREMAP_MAYMOVE | MREMAP_FIXED, buffer);
      }
    }
  });
  ::munmap(buffer, kSomeBytes);
  CHECK(demands().registrations[FI_REMOTE_READ] == (change == "none" ? 1 : 3));
  CHECK(demands().registrations[FI_READ] == 1);
}

TEST_CASE("where RMA cannot or must not begin, messages do the work") {
  const std::string lack = GENERATE("kernel", "memory", "endpoints");
  const int persona = ::personality(0xffff'ffff);
  if (lack == "kernel") ::personality(persona | UNAME26);
  on_demanding(2, [&](Communicator world) -> Task<> {
    if (lack == "memory") demands().largest_registration = 0;
    demands().has_no_endpoints = lack == "endpoints";
    std::vector<int> values(kCount);
    co_await check_sum(world, values);
    co_await check_message(world, kCount);
  });
  ::personality(persona);
  CHECK(demands().bytes[FI_WRITE] + demands().bytes[FI_READ] == 0);
}

TEST_CASE("a read or a write that fails is done again with messages") {
  const std::uint64_t kind = GENERATE(FI_WRITE, FI_READ);
  on_demanding(2, [&](Communicator world) -> Task<> {
    std::vector<int> values(kCount);
    for (int turn = 0; turn < 3; ++turn) {
      if (world.rank() == 1 && turn == 1) spoil_next_completion(kind);
      if (world.rank() == 0 && turn == 2) demands().bytes.clear();
      co_await (kind == FI_WRITE ? check_sum(world, values, turn) : check_message(world, kCount));
    }
  });
  CHECK(demands().spoiled == 1);
  CHECK(demands().bytes[kind] >= kBytes);  // RMA is back afterwards.
}

TEST_CASE("a link whose writes keep failing soon stops trying") {
  on_demanding(2, [](Communicator world) -> Task<> {
    demands().keeps_spoiling = true;
    if (world.rank() == 1) spoil_next_completion(FI_WRITE);
    std::vector<int> values(kCount / 16);
    for (int turn = 0; turn < 20; ++turn) co_await check_sum(world, values, turn);
  });
  CHECK(demands().spoiled == 3);
}

TEST_CASE("more peers than there are inboxes for take turns at them") {
  static constexpr int kRanks = 20;
  static constexpr std::size_t kPart = 10'000;
  on_demanding(kRanks, [](Communicator world) -> Task<> {
    const std::vector<int> own(kPart, world.rank());
    std::vector<int> all(kRanks * kPart);
    for (int turn = 0; turn < 3; ++turn) {
      co_await world.gather(own, all, 0);
      for (int rank = 0; world.rank() == 0 && rank < kRanks; ++rank) {
        CHECK(std::ranges::count(std::span(all).subspan(rank * kPart, kPart), rank) == kPart);
      }
      co_await world.barrier();
    }
  });
  CHECK(demands().registrations[FI_REMOTE_WRITE | FI_REMOTE_READ] == 32);
  CHECK(demands().bytes[FI_WRITE] > 0);
}

/// Rank 0 gives up a call while rank 1 does not poll, with a transfer to rank 2 under way too.
TEST_CASE("once a cancelled call has returned, nobody reads or writes its buffer") {
  const std::string provider = GENERATE(from_range(fabric_providers()));
  const std::string call = GENERATE("broadcast", "send", "receive");
  // A new connection has small buffers, so it holds only a part of the first read.
  const std::size_t arrived = GENERATE(0, std::size_t{4} << 20U);
  CAPTURE(provider, call, arrived);
  constexpr std::size_t kSize = std::size_t{32} << 20U;  // So that the two share no page.
  std::string own(kSize, call == "receive" ? ' ' : 'd');
  std::string theirs(kSize, call == "receive" ? 'd' : ' ');
  const auto groups_of = [](Rank& rank) -> Task<std::array<Communicator, 3>> {
    const Communicator world = co_await Communicator::world(rank);
    const Communicator doomed = co_await world.split(rank.id() / 2);
    const Communicator other = co_await world.split(rank.id() % 2);
    co_return std::array{world, doomed, other};
  };
  const auto make_call = [&](Communicator pair) -> Task<> {
    std::string& values = pair.rank() == 0 ? own : theirs;
    if (call == "broadcast") {
      co_await pair.broadcast(values, 0);
    } else if ((call == "send") == (pair.rank() == 0)) {
      co_await pair.send(values, 1 - pair.rank());
    } else {
      co_await pair.receive(values, 1 - pair.rank());
    }
  };
  bool has_returned = false;
  const auto sum_meanwhile = [&](Communicator pair) -> Task<> {
    std::vector<int> values(kCount / 4);
    for (std::array<int, 1> is_over{}; is_over[0] == 0;) {
      co_await check_sum(pair, values);
      is_over[0] = has_returned ? 1 : 0;
      co_await pair.allreduce(is_over);
    }
  };
  const auto lead = [&](PolledJob& job, Rank& rank, Echoes) -> Task<> {
    const auto [world, doomed, other] = co_await groups_of(rank);
    const auto stall = [&]() -> Task<> {
      const std::string& arriving = call == "receive" ? own : theirs;
      while (arriving[arrived] == ' ') co_await yield();
      job.still[1] = true;
      co_await rank.sleep(20ms);
      CHECK((provider != "demanding" || call != "send" ||
             is_within_reach(std::as_bytes(std::span(own)))));
    };
    const auto give_up = [&, pair = doomed]() -> Task<> {
      co_await when_any(make_call(pair), stall());
      CHECK((provider != "demanding" || !is_within_reach(std::as_bytes(std::span(own)))));
      own.assign(kSize, '-');
      has_returned = true;
      job.still[1] = false;
    };
    co_await when_all(give_up(), sum_meanwhile(other));
    std::vector<int> values(kCount);
    co_await check_sum(world, values);
    if (call == "receive") {  // The message is still there.
      std::string again(kSize, ' ');
      co_await doomed.receive(again, 1);
      CHECK(again.find_first_not_of('d') == std::string::npos);
    }
  };
  PolledJob job(provider, 3, lead, [&](Rank& rank) -> Task<> {
    const auto [world, doomed, other] = co_await groups_of(rank);
    if (rank.id() == 2) co_await sum_meanwhile(other);
    if (rank.id() == 1) {
      const Result<> outcome = co_await attempt(make_call(doomed));
      CHECK(static_cast<bool>(outcome) == (call == "receive"));
    }
    std::vector<int> values(kCount);
    co_await check_sum(world, values);
    co_await rank.sleep(1h);
  });
  CHECK(job.run_until([&] { return job.led; }));
  CHECK(own.find_first_not_of('-') == std::string::npos);
  CHECK(theirs.find('-') == std::string::npos);
}

}  // namespace
}  // namespace rondo::test
