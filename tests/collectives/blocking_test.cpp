#include <rondo/runtime/background_rank.hpp>

#include <thread>

#include "collectives/trial.hpp"
#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/ranks.hpp"

namespace rondo::test {
namespace {

/// Each rank is a plain function on a thread, where Catch2's assertions cannot be used.
template <class Main>
auto on_threads(int ranks, Transport transport, Main main) {
  using T = std::invoke_result_t<Main, const BackgroundRank&, Communicator>;
  std::vector<std::future<T>> futures;
  for (const Options& options : local_job(ranks, {.transport = transport})) {
    futures.push_back(std::async(std::launch::async, [options, &main] {
      BackgroundRank rank(options);
      T value = main(rank, rank.wait(Communicator::world));
      rank.finish();
      return value;
    }));
  }
  std::vector<T> values;
  for (std::future<T>& future : futures) values.push_back(future.get());
  return values;
}

TEST_CASE("plain threads make every call, blocking, while their ranks really run side by side") {
  const Transport transport = GENERATE(Transport::shm, Transport::tcp);
  const int ranks = GENERATE(2, 3);
  const auto calls = on_threads(ranks, transport, [](auto& rank, const Communicator& world) {
    rank.wait([](Rank& self) { return world_with_chunks(self, 256); });
    int made = 0;
    for (std::uint64_t seed = 0; seed < 5; ++seed) {
      for (const Method method : all_methods()) {
        const Trial trial = Trial::random(method, world.size(), seed, 800);
        if (trial.suits(world)) rank.wait(trial.run(world));
        ++made;
      }
    }
    return made;
  });
  CHECK(calls == std::vector<int>(ranks, 5 * all_methods().size()));
}

TEST_CASE("a halo exchange keeps its requests in one list, and has no neighbour at the edges") {
  const auto rows = on_threads(3, Transport::shm, [](auto& rank, const Communicator& world) {
    const int left = world.rank() > 0 ? world.rank() - 1 : no_rank;
    const int right = world.rank() < 2 ? world.rank() + 1 : no_rank;
    std::vector row{-1, 10 * world.rank(), -1};
    std::vector<Pending<>> requests;
    requests.push_back(rank.start(world.receive(one(row[0]), left)));
    requests.push_back(rank.start(world.receive(one(row[2]), right)));
    requests.push_back(rank.start(world.send(one(row[1]), left)));
    requests.push_back(rank.start(world.send(one(row[1]), right)));
    for (Pending<>& request : requests) request.get();
    return row;
  });
  CHECK(rows == std::vector<std::vector<int>>{{-1, 0, 10}, {0, 10, 20}, {10, 20, -1}});
}

TEST_CASE("a receive from no rank gets nothing, and work whose value is dropped still throws") {
  const BackgroundRank rank;
  const Communicator world = rank.wait(Communicator::world);
  int value = 0;
  const Received nothing = rank.wait(world.receive(one(value), no_rank));
  CHECK(nothing.source == no_rank);
  CHECK(nothing.count == 0);
  Pending<> wrong = rank.start(world.receive(one(value), -2));
  CHECK(error_of([&] { wrong.get(); }).code() == Code::invalid_argument);
}

TEST_CASE("deferred work begins only when it is waited for") {
  const BackgroundRank rank;
  int turns = 0;
  Pending<int> deferred = rank.defer([&](Rank&) { return ++turns; });
  CHECK(rank.wait([&](Rank&) { return ++turns; }) == 1);
  CHECK(deferred.get() == 2);
}

TEST_CASE("a background rank that is made to fail tells the others why") {
  const std::vector<Options> job = local_job(2);
  const BackgroundRank survivor(job[0]);
  const BackgroundRank failing(job[1]);
  const Communicator world = survivor.wait(Communicator::world);
  Pending<> first = survivor.start(world.barrier());
  failing.wait(failing.wait(Communicator::world).barrier());
  first.get();
  failing.fail(Error(Code::failed, "out of cheese"));
  const Error error = error_of([&] { survivor.wait(world.barrier()); });
  CHECK(error.ranks() == std::vector{1});
  CHECK_THAT(error.what(), contains("out of cheese"));
}

TEST_CASE("started calls keep their order, and finish while their caller does something else") {
  const auto sums = on_threads(3, Transport::shm, [](auto& rank, const Communicator& world) {
    std::vector<int> large(1'000'000, 1);
    std::array small{world.rank()};
    const Pending<> first = rank.start(world.allreduce(large));
    Pending<> second = rank.start(world.allreduce(small, max));
    if (!eventually([&] { return first.ready(); })) return -1;
    second.get();
    return 10 * large.back() + small[0];
  });
  CHECK(sums == std::vector{32, 32, 32});
}

TEST_CASE("a started call that is dropped is cancelled on every rank, and shifts no later call") {
  std::atomic<bool> dropped = false;
  const auto codes = on_threads(2, Transport::shm, [&](auto& rank, const Communicator& world) {
    std::array value{1};
    if (world.rank() == 0) {
      (void)rank.start(world.allreduce(value));
      dropped = true;
    }
    eventually([&] { return dropped.load(); });
    return error_of([&] { rank.wait(world.allreduce(value)); }).code();
  });
  CHECK(codes == std::vector{Code::revoked, Code::revoked});
}

}  // namespace
}  // namespace rondo::test
