#include <rondo/collectives/actor/collective_actor.hpp>
#include <rondo/runtime/runtime.hpp>

#include <algorithm>

#include "support/catch.hpp"
#include "support/ranks.hpp"

namespace rondo::test {
namespace {

using namespace std::chrono_literals;
using detail::Exchange;

constexpr int kChunks = 40;
constexpr std::size_t kBytes = 60'000;  // Enough in all to go round a link's memory twice.

struct Progress {
  int sent = 0;
  int released = 0;
  int widest_gap = 0;
};

Task<> send_eagerly(Exchange& ranks, Progress& progress) {
  for (int i = 0; i < kChunks; ++i) {
    const std::vector<std::byte> chunk(kBytes, static_cast<std::byte>(i));
    co_await ranks.send(1, chunk);
    progress.widest_gap = std::max(progress.widest_gap, ++progress.sent - progress.released);
  }
}

Task<> read_slowly(Exchange& ranks, Progress& progress) {
  for (int i = 0; i < kChunks; ++i) {
    co_await ranks.receive(0, kBytes);
    co_await this_rank().sleep(2ms);  // The sender has all the time it needs to do harm.
    const detail::Bytes chunk = co_await ranks.receive(0, kBytes);
    REQUIRE(std::ranges::count(chunk, static_cast<std::byte>(i)) == kBytes);
    ++progress.released;
    ranks.release(0);
  }
}

struct Sink {
  std::size_t handle(const std::vector<char>& bytes) { return bytes.size(); }
};

/// Pushes far more through the link than it holds, so the memory under a held chunk is wanted.
Task<> flood(Rank& rank) {
  const ActorRef<Sink> sink = co_await rank.spawn_on<Sink>(1);
  for (int i = 0; i < 8; ++i) {
    const std::size_t size = co_await sink.ask<std::vector<char>>(1'500'000, '\xff');
    CHECK(size == 1'500'000);
  }
}

TEST_CASE("an inbox is never overwritten while it is in use") {
  const std::string transport = GENERATE(from_range(transports()));
  CAPTURE(transport);
  Progress progress;
  on_ranks(transport, 2, [&](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    const Communicator copy = co_await world.duplicate();
    Exchange& ranks = detail::CollectiveActor::of(copy).exchange;
    ranks.begin(0, detail::Fingerprint(), forever);
    Task<> call = rank.id() == 0 ? send_eagerly(ranks, progress) : read_slowly(ranks, progress);
    co_await when_all(std::move(call), rank.id() == 0 ? flood(rank) : yield());
    if (!ranks.try_settle()) co_await ranks.settle();
    ranks.end();
    co_await world.barrier();
  });
  CHECK(progress.released == kChunks);
  CHECK(progress.widest_gap == Exchange::kInboxes);
}

/// Until a chunk has only partly come, or else all have.
Task<> until_amid_a_chunk(const std::string& values) {
  while (values.back() == ' ' && values.find(' ') % detail::kLargestPayload == 0) co_await yield();
}

Task<> broadcast_and_give_up(Rank& rank, Communicator group, std::string& values) {
  if (rank.id() == 0) {
    // It fails only if the cancellation comes before its last chunk has left.
    std::ignore = co_await attempt(group.broadcast(values, 0));
    co_return;
  }
  co_await when_any(group.broadcast(values, 0), until_amid_a_chunk(values));
  values.assign(values.size(), '-');
}

TEST_CASE("a call that is cancelled amid a chunk leaves its buffer alone, and the link whole") {
  on_ranks("tcp", 2, [](Rank& rank) -> Task<> {
    constexpr std::size_t kSize = 16 * detail::kLargestPayload;
    const Communicator world = co_await Communicator::world(rank);
    const Communicator doomed = co_await world.duplicate();
    std::string dropped(kSize, rank.id() == 0 ? 'd' : ' ');
    std::string kept(kSize, rank.id() == 0 ? 'k' : ' ');
    co_await when_all(broadcast_and_give_up(rank, doomed, dropped), world.broadcast(kept, 0));
    co_await world.barrier();
    CHECK(kept.find_first_not_of('k') == std::string::npos);
    CHECK(dropped.find_first_not_of(rank.id() == 0 ? 'd' : '-') == std::string::npos);
  });
}

TEST_CASE("a sender that ignores the handshake is caught, not obeyed") {
  const Error error = error_of([] {
    simulate({.ranks = 2}, [](Rank& rank) -> Task<> {
      const Communicator world = co_await Communicator::world(rank);
      detail::Router& router = detail::Network::current().router;
      for (int i = 0; rank.id() == 0 && i <= Exchange::kInboxes; ++i) {
        router.post(1, {.kind = Exchange::Chunk::kKind});
      }
      co_await rank.sleep(rank.id() == 0 ? 1s : 1ms);
      co_await world.barrier();
    });
  });
  CHECK_THAT(error.what(), contains("sent more than it had credit for"));
}

}  // namespace
}  // namespace rondo::test
