#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/runtime.hpp>

#include <map>

#include "support/catch.hpp"
#include "support/ranks.hpp"

namespace rondo::test {
namespace {

using namespace std::chrono_literals;
using Errors = std::map<int, Error>;

/// Runs `calls` on each rank, and then a barrier, which is where a rank hears of a failure if its
/// own result was sound.
App collecting(Errors& errors, std::function<Task<>(Rank&, Communicator)> calls) {
  return [&errors, calls = std::move(calls)](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    Result<> result = co_await attempt(calls(rank, world));
    if (result) result = co_await attempt(world.barrier());
    if (!result) errors.emplace(rank.id(), result.error());
  };
}

TEST_CASE("calls that do not match are an error on every rank, which shows who called what") {
  using Calls = std::function<Task<>(Rank&, Communicator)>;
  const auto [shown, calls] = GENERATE(table<std::string, Calls>({
      {"allreduce(sum) of 1024 float32",
       [](Rank& rank, Communicator world) -> Task<> {
         std::vector<float> values(rank.id() == 2 ? 1024 : 1000);
         co_await world.allreduce(values);
       }},
      {"allreduce(sum) of 0 float32",
       [](Rank& rank, Communicator world) -> Task<> {
         std::vector<float> values(rank.id() == 2 ? 0 : 5);
         co_await world.allreduce(values);
       }},
      {"allreduce(max) of 5 int32",
       [](Rank& rank, Communicator world) -> Task<> {
         std::vector<int> values(5);
         co_await world.allreduce(values, rank.id() == 2 ? max : sum);
       }},
      {"barrier",
       [](Rank& rank, Communicator world) -> Task<> {
         std::vector<int> values(5);
         co_await (rank.id() == 2 ? world.barrier() : world.allreduce(values));
       }},
      {"from root",  // Everyone waits.
       [](Rank& rank, Communicator world) -> Task<> {
         std::vector<int> values(5);
         co_await world.broadcast(values, (rank.id() + 1) % rank.size());
       }},
      {"from root",  // Everyone sends.
       [](Rank& rank, Communicator world) -> Task<> {
         std::vector<int> values(5);
         co_await world.broadcast(values, rank.id());
       }},
  }));
  const std::string transport = GENERATE(from_range(transports()));
  CAPTURE(transport, shown);
  Errors errors;
  on_ranks(transport, 4, collecting(errors, calls));
  REQUIRE(errors.size() == 4);
  for (const auto& [rank, error] : errors) {
    CHECK(error.code() == Code::mismatch);
    CHECK_THAT(error.what(),
               contains("collective 0 of \"world\" does not match") && contains(shown));
  }
}

TEST_CASE("a rank that returns early is named by the others") {
  const std::string transport = GENERATE(from_range(transports()));
  Errors errors;
  const App waiting = collecting(errors, [](Rank&, Communicator world) { return world.barrier(); });
  on_ranks(transport, 5, [&](Rank& rank) { return rank.id() == 3 ? yield() : waiting(rank); });
  REQUIRE(errors.size() == 4);
  for (const auto& [rank, error] : errors) {
    CHECK(error.ranks() == std::vector{3});
    CHECK_THAT(error.what(), contains("rank 3 has already finished"));
  }
}

TEST_CASE("a rank that crashes at any step of an allreduce is named by every survivor") {
  const auto calls = [](Rank&, Communicator world) -> Task<> {
    std::vector<int> values(1500, 1);
    co_await world.allreduce(values);
    CHECK(values.back() == 4);
    co_await world.barrier();
  };
  Errors errors;
  const std::uint64_t steps = simulate({.ranks = 4, .seed = 3}, collecting(errors, calls)).steps[2];
  REQUIRE(errors.empty());
  int noticed_by_all = 0;
  for (std::uint64_t step = 0; step < steps; ++step) {
    CAPTURE(step);
    errors.clear();
    const SimOptions options{.ranks = 4, .seed = 3, .faults = {Fault::crash_at_step(2, step)}};
    CHECK(simulate(options, collecting(errors, calls)).time < 1s);
    for (const auto& [rank, error] : errors) {
      CHECK(error.code() == Code::rank_lost);
      CHECK(error.ranks() == std::vector{2});
    }
    noticed_by_all += errors.size() == 3 ? 1 : 0;
  }
  CHECK(noticed_by_all >
        static_cast<int>(steps) / 2);  // The last steps come after its part is done.
}

TEST_CASE("a death is noticed by ranks that are waiting for another, busy one") {
  const SimOptions options{
      .ranks = 8,
      .faults = {Fault::crash(5, 10s), Fault::pause(4, 1s, 1h), Fault::pause(6, 1s, 1h)}};
  simulate(options, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    co_await rank.sleep(rank.id() == 5 ? 1h : 2s);
    std::vector<int> values(1);
    const Error error = co_await error_of(world.allreduce(values));
    CHECK(error.ranks() == std::vector{5});
    if (rank.id() != 4 && rank.id() != 6) CHECK(rank.now() < 11s);
  });
}

TEST_CASE("the timeout names who has not arrived, and at which call") {
  const std::string transport = GENERATE(from_range(transports()));
  Errors errors;
  const auto calls = [&](Rank& rank, Communicator world) -> Task<> {
    co_await world.barrier();
    while (rank.id() == 1 && errors.size() < 3) co_await rank.sleep(20ms);
    co_await world.barrier();
  };
  on_ranks(transport, 4, collecting(errors, calls), {.timeout = 1s});
  REQUIRE(errors.size() == 4);
  for (const auto& [rank, error] : errors) {
    CHECK(error.code() == Code::timeout);
    CHECK(error.ranks() == std::vector{1});
    CHECK_THAT(
        error.what(),
        contains("collective 1 of \"world\", barrier, timed out after 1 s: rank 1 has not made"));
  }
}

TEST_CASE("a cancelled call revokes the communicator on every rank") {
  Errors errors;
  on_ranks(GENERATE(from_range(transports())), 3,
           collecting(errors, [&](Rank& rank, Communicator world) -> Task<> {
             while (rank.id() == 2 && errors.size() < 2) co_await rank.sleep(5ms);
             if (rank.id() != 0) co_return co_await world.barrier();
             const Error late = co_await error_of(timeout(20ms, world.barrier()));
             CHECK(late.code() == Code::timeout);
           }));
  REQUIRE(errors.size() == 3);
  for (const auto& [rank, error] : errors) {
    CHECK(error.code() == Code::revoked);
    CHECK_THAT(error.what(), contains("was cancelled on rank 0"));
  }
}

TEST_CASE("wrong arguments on one rank fail the call on all") {
  Errors errors;
  simulate({.ranks = 3}, collecting(errors, [](Rank& rank, Communicator world) -> Task<> {
             const std::vector<int> own(2);
             std::vector<int> all(rank.id() == 1 ? 5 : 6);
             co_await world.allgather(own, all);
           }));
  REQUIRE(errors.size() == 3);
  for (const auto& [rank, error] : errors) {
    CHECK_THAT(
        error.what(),
        contains("failed on rank 1: 3 ranks give 2 elements each, but the output has room for 5"));
  }
}

}  // namespace
}  // namespace rondo::test
