#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/runtime.hpp>

#include <numeric>
#include <set>

#include "support/catch.hpp"
#include "support/ranks.hpp"

namespace rondo::test {
namespace {

using namespace std::chrono_literals;

std::vector<int> message(int source, int number) {
  std::vector<int> values(std::array{0, 1, 300, 17'000, 70'000}[number % 5]);
  std::iota(values.begin(), values.end(), 1000 * source + number);
  return values;
}

Task<> expect_message(Communicator world, int source, int tag, int number) {
  std::vector<int> place(70'001);
  const Received got = co_await world.receive(place, source, tag);
  place.resize(got.count);
  CHECK(got.source == source);
  CHECK((place == message(source, number)));
}

Task<> send_message(Communicator world, int to, int tag, int number) {
  const std::vector<int> values = message(world.rank(), number);
  co_await world.send(values, to, tag);
}

/// Each tag has two messages, which must keep their order.
Task<> receive_in_reverse(Rank& rank) {
  const Communicator world = co_await Communicator::world(rank);
  std::vector<Task<>> calls;
  for (int number = 0; number < 6; ++number) {
    calls.push_back(send_message(world, (rank.id() + 1) % rank.size(), number % 3, number));
  }
  calls.push_back(world.barrier());
  const int source = (rank.id() + rank.size() - 1) % rank.size();
  for (const int number : {2, 5, 1, 4, 0, 3}) {
    calls.push_back(expect_message(world, source, number % 3, number));
  }
  co_await when_all(std::move(calls));
}

TEST_CASE("receives that are posted in reverse get their own messages, beside a collective") {
  const std::string transport = GENERATE(from_range(transports()));
  const int ranks = GENERATE(1, 3);
  CAPTURE(transport, ranks);
  on_ranks(transport, ranks, receive_in_reverse);
  if (transport == "sim") explore(15, {.ranks = ranks}, receive_in_reverse);
}

TEST_CASE("a receive from any rank says who sent, and small messages outlive their senders") {
  on_ranks(GENERATE(from_range(transports())), 4, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    std::array value{10 * rank.id()};
    if (rank.id() > 0) co_return co_await world.send(value, 0, -4);
    co_await rank.sleep(20ms);
    std::set<int> sources;
    for (int i = 0; i < 3; ++i) {
      const Received got = co_await world.receive(value, any_rank, -4);
      CHECK(value[0] == 10 * got.source);
      sources.insert(got.source);
    }
    CHECK(sources.size() == 3);
    const Error error = co_await error_of(world.receive(value, any_rank, -4));
    CHECK(error.code() == Code::rank_finished);
  });
}

TEST_CASE("a sender cannot pile messages up at a rank that does not receive") {
  int sent = 0;
  simulate({.ranks = 2}, [&](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    std::vector<int> values(1000);
    if (rank.id() == 1) co_await rank.sleep(1s);
    if (rank.id() == 1) CHECK((sent > 0 && sent * 4000 <= 256 * 1024));
    for (int i = 0; i < 500; ++i) {
      values[0] = rank.id() == 0 ? i : -1;
      if (rank.id() == 0) co_await world.send(values, 1);
      if (rank.id() == 1) co_await world.receive(values, 0);
      sent += 1 - rank.id();
      REQUIRE(values[0] == i);
    }
  });
}

TEST_CASE("a receive never gets the message of an earlier one that was revoked") {
  std::set<bool> outcomes;
  explore(400, {.ranks = 3}, [&](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    co_await world.barrier();
    const auto pass = [&](int number) -> Task<> {
      std::array value{rank.id() == 1 ? number : -1};
      if (rank.id() == 1) co_return co_await world.send(value, 0);
      co_await world.receive(value, 1);
      CHECK(value[0] == number);
    };
    std::vector<Task<Result<>>> passes;
    for (int number = 0; rank.id() < 2 && number < 8; ++number) {
      passes.push_back(attempt(pass(number)));
    }
    co_await rank.sleep(rank.id() == 0 ? 0us : 1ms + rank.random() % 2000 * 1ns);
    const std::vector<Result<>> results = co_await when_all(std::move(passes));
    if (rank.id() == 0) outcomes.insert(static_cast<bool>(results.back()));
    if (rank.id() < 2) co_await rank.sleep(1s);
    co_await world.shrink();
  });
  CHECK(outcomes.size() == 2);
}

TEST_CASE("a message that does not fit is a mismatch on both sides") {
  simulate({.ranks = 2}, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    std::vector<float> values(rank.id() == 0 ? 100'000 : 10);
    std::string why;
    if (rank.id() == 0) why = (co_await error_of(world.send(values, 1, 5))).what();
    if (rank.id() == 1) why = (co_await error_of(world.receive(values, 0, 5))).what();
    CHECK_THAT(why, contains("sends 100000 float32") && contains("has room for 10 float32"));
  });
}

TEST_CASE("a receive that is given up does no harm, and one that cannot end names its source") {
  const SimOptions options{.ranks = 3, .faults = {Fault::crash(2, 3s)}, .timeout = 10s};
  simulate(options, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    std::array value{rank.id()};
    if (rank.id() > 0) {
      co_await rank.sleep(2s);
      if (rank.id() == 1) co_await world.send(value, 0);
      co_return co_await rank.sleep(1min);
    }
    co_await error_of(timeout(1s, world.receive(value, 1)));
    co_await world.receive(value, 1);
    CHECK(value[0] == 1);
    const Error dead = co_await error_of(world.receive(value, 2));
    CHECK((dead.code() == Code::rank_lost && dead.ranks() == std::vector{2}));
    const Error late = co_await error_of(world.receive(value, 1, 9));
    CHECK_THAT(late.what(), contains("timed out") && contains("from rank 1 with tag 9"));
  });
}

}  // namespace
}  // namespace rondo::test
