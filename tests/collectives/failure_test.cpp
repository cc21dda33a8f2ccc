#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/runtime.hpp>

#include <map>
#include <random>

#include "collectives/trial.hpp"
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
      {"allreduce(sum) of 5 uint32",
       [](Rank& rank, Communicator world) -> Task<> {
         std::vector<int> values(5);
         const DataType type = rank.id() == 2 ? DataType::uint32 : DataType::int32;
         co_await world.allreduce(AnySpan(values.data(), values.size(), type));
       }},
      {"allreduce(sum) of 1000000 int32",  // So it picks another algorithm.
       [](Rank& rank, Communicator world) -> Task<> {
         std::vector<int> values(rank.id() == 2 ? 1'000'000 : 1);
         co_await world.allreduce(values);
       }},
      {"barrier by dissemination",
       [](Rank& rank, Communicator world) {
         return world
             .with_algorithm(rank.id() == 2 ? Algorithm::dissemination : Algorithm::automatic)
             .barrier();
       }},
      {"with 2 for rank 3",  // Only ranks 1 and 3 disagree.
       [](Rank& rank, Communicator world) -> Task<> {
         const std::vector<std::size_t> ones(4, 1);
         std::vector<std::size_t> counts = ones;
         if (rank.id() == 1) counts[3] = 2;
         const std::vector<int> input(rank.id() == 1 ? 5 : 4);
         std::vector<int> output(4);
         co_await world.alltoall(input, output, counts, ones);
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

TEST_CASE("whichever two calls differ, in the last call of a job, it fails and nobody is misled") {
  const std::vector<Method> methods = all_methods();
  int mismatches = 0;
  explore(700, [&](std::uint64_t seed) {
    std::mt19937_64 random(seed);
    SimOptions options{.ranks = 2 + static_cast<int>(random() % 5), .seed = seed};
    for (int i = 0; seed % 2 == 0 && i < options.ranks; ++i) {
      options.nodes.push_back(static_cast<int>(random() % 3));
    }
    Trial usual = Trial::random(methods[random() % methods.size()], options.ranks, seed, 60);
    if (usual.method.algorithm == Algorithm::direct) options.nodes.clear();
    usual.uneven = false;
    usual.type = DataType::int32;
    Trial odd = usual;
    const Operation operation = usual.method.operation;
    const bool has_root = operation == Operation::broadcast || operation == Operation::reduce ||
                          operation == Operation::gather || operation == Operation::scatter;
    if (has_root && seed % 3 == 0) {
      odd.root = (odd.root + 1) % options.ranks;
    } else if (operation != Operation::barrier && seed % 3 == 1) {
      odd.count = odd.count > 9 ? 0 : odd.count + 50;
    } else {
      while (odd.method.operation == operation) odd.method = methods[random() % methods.size()];
      odd.method.algorithm = Algorithm::automatic;
    }
    const auto stray = static_cast<int>(random() % options.ranks);
    CAPTURE(usual.describe(), odd.describe(), stray);
    const int before = mismatches;
    simulate(options, [&](Rank& rank) -> Task<> {
      const Communicator world = co_await world_with_chunks(rank, 64);
      const Trial& own = rank.id() == stray ? odd : usual;
      const Result<> result = co_await attempt(own.run(world));
      if (result) co_return;
      INFO(result.error().what());
      CHECK(result.error().code() == Code::mismatch);
      ++mismatches;
    });
    CHECK(mismatches > before);
  });
}

TEST_CASE("arguments that cannot be right are refused, with the reason") {
  using Call = std::function<Task<>(const Communicator&)>;
  static std::array<float, 6> six;
  static std::array<int, 6> whole;
  static constexpr std::array<std::size_t, 2> kCounts{1, 2};
  const std::span all(six);
  const auto [why, call] = GENERATE_COPY(table<std::string, Call>({
      {"the root is 2", [](auto& world) { return world.broadcast(six, 2); }},
      {"there is no bit_or of float32", [](auto& world) { return world.allreduce(six, bit_or); }},
      {"(int32)", [](auto& world) { return world.allreduce(six, whole); }},
      {"overlap", [=](auto& world) { return world.allreduce(all.first(4), all.last(4)); }},
      {"cannot be dealt", [=](auto& world) { return world.alltoall(all.first(3), all.last(3)); }},
      {"add up to 3", [=](auto& world) { return world.allgather(all.first(1), all, kCounts); }},
      {"which has: direct",
       [](auto& world) { return world.with_algorithm(Algorithm::tree).barrier(); }},
      {"names rank 5", [](auto& world) { return world.send(six, 5); }},
  }));
  const Error error = error_of([make = call] {
    simulate({.ranks = 2},
             [&](Rank& rank) -> Task<> { co_await make(co_await Communicator::world(rank)); });
  });
  CHECK(error.code() == Code::invalid_argument);
  CHECK_THAT(error.what(), contains(why));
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

TEST_CASE("a simulated rank that has crashed takes no part in a call as it unwinds") {
  std::optional<Error> seen;
  const auto program = [&](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    co_await world.barrier();
    try {
      if (rank.id() == 1) co_await rank.sleep(1h);
    } catch (const Error& error) {
      CHECK(error.code() == Code::cancelled);
    }
    const Result<> met = co_await attempt(world.barrier());
    if (rank.id() == 0 && !met) seen = met.error();
  };
  simulate({.ranks = 2, .faults = {Fault::crash(1, 1s)}}, program);
  REQUIRE(seen);
  CHECK(seen->code() == Code::rank_lost);
  CHECK(seen->ranks() == std::vector{1});
}

TEST_CASE("a handle's own timeout replaces the job's, whether it is shorter or longer") {
  const bool sends = GENERATE(false, true);
  const auto errors_with = [&](Duration limit) {
    Errors errors;
    simulate({.ranks = 2}, collecting(errors, [&](Rank& rank, Communicator world) -> Task<> {
               std::array value{0};
               if (rank.id() == 1) co_await rank.sleep(2h);
               const Communicator limited = world.with_timeout(limit);
               if (!sends) co_await limited.barrier();
               if (sends && rank.id() == 0) co_await limited.receive(value, 1);
               if (sends && rank.id() == 1) co_await limited.send(value, 0);
             }));
    return errors;
  };
  CHECK(errors_with(3h).empty());
  const Error late = errors_with(5s).at(0);
  CHECK(late.ranks() == std::vector{1});
  CHECK_THAT(late.what(), contains("timed out after 5 s"));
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
        contains("failed on rank 1: 3 ranks have 2 elements each, but the buffer for all has 5"));
  }
}

}  // namespace
}  // namespace rondo::test
