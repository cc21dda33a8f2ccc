// However a rank fails, and whatever it has in flight, the others hear why and can go on.
#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/background_rank.hpp>
#include <rondo/runtime/net/network.hpp>
#include <rondo/runtime/runtime.hpp>

#include <thread>

#include "support/catch.hpp"
#include "support/ranks.hpp"

namespace rondo::test::blame {
struct Fragile {
  int value = 0;
};
}  // namespace rondo::test::blame

template <>
struct rondo::Wire<rondo::test::blame::Fragile> {
  static int to_wire(test::blame::Fragile fragile) { return fragile.value; }
  static test::blame::Fragile from_wire(int /*value*/) { throw std::bad_alloc(); }
};

namespace rondo::test::blame {

using namespace std::chrono_literals;
using Numbers = std::vector<int>;

Task<> catch_fire() {
  co_await this_rank().sleep(10ms);
  throw std::runtime_error("disk on fire");
}

Task<> sum_once(Communicator group) {
  Numbers values(4, 1);
  co_await group.allreduce(values);
}

struct Stove {
  Communicator group;
  Task<> handle(Unit /*light*/) const { return catch_fire(); }
  Task<> handle(int /*in the background*/) const {
    background(sum_once(group));
    return catch_fire();
  }
  Task<> handle(Duration limit) const { return timeout(limit, this_rank().sleep(1h)); }
  Task<> on_stop() const { return this_rank().sleep(1s); }
  void handle(Fragile /*never*/) const {}
};

/// The manual's loop. Gives the first error.
Task<Error> sum_through_losses(Communicator group) {
  std::optional<Error> first;
  const Numbers input(4, 1);
  Numbers output(4);
  for (;;) {
    const Result<> result = co_await attempt(group.allreduce(input, output));
    if (!result && !first) first = result.error();
    if (!result && result.error().code() != Code::rank_lost) throw result.error();
    if (co_await group.agree(result ? 1 : 0) == 1) break;
    group = co_await group.shrink();
  }
  if (output[0] != 2) throw std::logic_error("the survivors' sum is wrong");
  co_return first.value();
}

using Doom = Task<> (*)(Rank&, Communicator);
const std::vector<std::pair<std::string, Doom>> kDooms{
    {"disk on fire",  // An actor escalates.
     [](Rank& rank, Communicator group) -> Task<> {
       co_await rank.spawn<Stove>(group).tell(Unit{});
       co_await sum_once(group);
     }},
    {"disk on fire",  // The call is that actor's own, and goes before its slow hook.
     [](Rank& rank, Communicator group) -> Task<> {
       co_await rank.spawn<Stove>(group).tell(0);
       co_await rank.sleep(1h);
     }},
    {"disk on fire",  // A sibling throws, and another is slow to unwind.
     [](Rank& rank, Communicator group) -> Task<> {
       co_await when_all(sum_once(group), sum_once(group), shield(rank.sleep(1s)), catch_fire());
     }},
    {"disk on fire",
     [](Rank&, Communicator group) -> Task<> {
       background(catch_fire());
       const Numbers large(100'000);
       co_await group.send(large, 0);
     }},
    {"timed out after 10 ms",
     [](Rank&, Communicator group) { return timeout(10ms, sum_once(group)); }},
    {"timed out after 5 ms",
     [](Rank& rank, Communicator group) -> Task<> {
       co_await rank.spawn<Stove>(group).tell(Duration(5ms));
       co_await rank.sleep(1h);
     }},
    {"does not match",  // In a group of its own.
     [](Rank&, Communicator group) -> Task<> {
       const Communicator alone = co_await group.subgroup(Numbers(1, group.rank()));
       std::vector<float> floats(1);
       Numbers numbers(1);
       co_await when_all(alone.send(floats, 0), alone.receive(numbers, 0));
     }},
};

TEST_CASE("the manual's loop outlives a rank that fails, and has its error") {
  for (const auto& entry : kDooms) {
    CAPTURE(&entry - kDooms.data());
    explore(20, [&](std::uint64_t seed) {
      std::vector<Error> heard;
      const auto app = [&](Rank& rank) -> Task<> {
        const Communicator world = co_await Communicator::world(rank);
        co_await world.barrier();
        if (rank.id() == 2) co_return co_await entry.second(rank, world);
        if (rank.id() == 0) co_await rank.sleep(5s);
        heard.push_back(co_await sum_through_losses(world));
      };
      const Error first = error_of([&] { simulate({.ranks = 3, .seed = seed}, app); });
      CHECK_THAT(first.what(), contains("rank 2: ") && contains(entry.first));
      REQUIRE(heard.size() == 2);
      for (const Error& error : heard) {
        CHECK(error.ranks() == Numbers{2});
        CHECK_THAT(error.what(), contains("rank 2 failed") && contains(entry.first));
      }
    });
  }
}

TEST_CASE("a reduction that throws is its rank's failure, unless that rank catches it") {
  const bool catches = GENERATE(false, true);
  std::vector<Code> heard;
  const auto app = [&](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    const auto add = [&](int a, int b) { return rank.id() == 1 ? throw std::bad_alloc() : a + b; };
    Numbers values(4);
    Result<> result = co_await attempt(world.allreduce(values, add));
    if (rank.id() == 1 && !catches) result.value();
    if (result) result = co_await attempt(world.barrier());
    if (rank.id() == 0) heard.push_back(result.error().code());
    co_await rank.linger();
  };
  if (catches) simulate({.ranks = 2}, app);
  if (!catches) CHECK(error_of([&] { simulate({.ranks = 2}, app); }).ranks() == Numbers{1});
  CHECK(heard == std::vector{catches ? Code::failed : Code::rank_lost});
}

TEST_CASE("an exception that a rank meets as it reads a message is its own") {
  std::optional<Error> heard;
  const Error first = error_of([&] {
    simulate({.ranks = 2}, [&](Rank& rank) -> Task<> {
      rank.spawn<Stove>(ActorOptions{.name = "stove"}, co_await Communicator::world(rank));
      const auto stove = co_await rank.lookup<Stove>(1, "stove");
      if (rank.id() == 0) heard = co_await error_of(stove.ask(Fragile{}));
      co_await rank.linger();
    });
  });
  CHECK_THAT(first.what(), contains("rank 1: cannot take") && contains("bad_alloc"));
  CHECK(heard.value().code() == Code::rank_lost);
  CHECK_THAT(heard->what(), contains("rank 1 failed") && contains("bad_alloc"));
}

TEST_CASE("so is one that is thrown while a link is polled") {
  struct Greedy final : detail::ChannelHandler {
    void on_frame(int, const detail::Frame&) override { throw std::bad_alloc(); }
  } sink;
  std::optional<Error> heard;
  const Error first = error_of([&] {
    simulate({.ranks = 2}, [&](Rank& rank) -> Task<> {
      detail::Network& network = detail::Network::current();
      if (rank.id() == 1) network.channels.attach(77, sink);
      if (rank.id() == 1) co_await rank.sleep(1h);
      co_await rank.sleep(1ms);
      network.router.post(1, {.kind = frame_kind(detail::Protocol::channels, 0), .channel = 77});
      heard = co_await error_of(rank.lookup<Stove>(1, "none"));
    });
  });
  CHECK_THAT(first.what(), contains("rank 1: std::bad_alloc"));
  CHECK_THAT(heard.value().what(), contains("rank 1 failed: std::bad_alloc"));
}

struct Bin {
  void handle(const std::vector<char>& /*bytes*/) const {}
};

TEST_CASE("a rank that fails behind a full link still tells its cause to a peer that computes") {
  const std::vector<Options> job =
      local_job(2, {.transport = GENERATE(Transport::shm, Transport::tcp)});
  std::atomic<int> stage = 0;
  std::jthread failing([&] {
    try {
      on_one_loop({job[1]}, [&](Rank& rank) -> Task<> {
        const auto bin = co_await rank.lookup<Bin>(0, "bin");
        stage = 1;
        while (stage < 2) co_await rank.sleep(1ms);
        co_await when_all(bin.tell(std::vector<char>(64 << 20)), catch_fire());
      });
    } catch (const std::runtime_error&) {
      stage = 3;
    }
  });
  on_one_loop({job[0]}, [&](Rank& rank) -> Task<> {
    rank.spawn<Bin>(ActorOptions{.name = "bin"});
    while (stage < 1) co_await rank.sleep(1ms);
    for (stage = 2; stage < 3;) std::this_thread::sleep_for(1ms);
    const Error error = co_await error_of(rank.lookup<Bin>(1, "none"));
    CHECK_THAT(error.what(), contains("rank 1 failed: disk on fire"));
  });
}

TEST_CASE("an exception that unwinds past a BackgroundRank is its failure, with a call in flight") {
  const bool is_rondos = GENERATE(false, true);
  const std::vector<Options> job = local_job(3);
  std::array<std::optional<Error>, 2> heard;
  {
    std::vector<std::jthread> others;
    for (int id = 0; id < 2; ++id) {
      others.emplace_back([&, id] {
        BackgroundRank rank(job[id]);
        const Communicator world = rank.wait(Communicator::world);
        rank.wait(world.barrier());
        // Until it has heard of the failure, so that nobody can complete the call.
        if (id == 0) rank.wait([](Rank& self) { return error_of(self.lookup<Bin>(2, "none")); });
        try {
          heard[id] = rank.wait(sum_through_losses(world));
        } catch (const Error& error) {
          heard[id] = error;
        }
      });
    }
    try {
      const BackgroundRank rank(job[2]);
      const Communicator world = rank.wait(Communicator::world);
      rank.wait(world.barrier());
      const Pending<> in_flight = rank.start(sum_once(world));
      if (is_rondos) rank.wait([](Rank&) { throw Error(Code::bad_input, "no such shard"); });
      throw std::runtime_error("disk on fire");
    } catch (const std::exception& error) {
      CHECK_THAT(error.what(), contains(is_rondos ? "no such shard" : "disk on fire"));
    }
  }
  for (const std::optional<Error>& error : heard) {
    CHECK(error.value().code() == Code::rank_lost);
    CHECK_THAT(error->what(), contains(is_rondos ? "rank 2 failed: no such shard"
                                                 : "rank 2 failed: an exception unwound"));
  }
}

TEST_CASE("a communicator that outlives its rank still describes itself, and refuses calls") {
  std::optional<Communicator> kept;
  simulate({.ranks = 2}, [&](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    if (rank.id() == 1) kept = world;
  });
  CHECK(kept->rank() == 1);
  CHECK(kept->members() == Numbers{0, 1});
  CHECK(kept->topology().nodes.size() == 1);
  simulate({.ranks = 2}, [&](Rank&) -> Task<> {
    int value = 0;
    const auto errors = co_await when_all(
        error_of(kept->barrier()), error_of(kept->send(one(value), 0)),
        error_of(kept->receive(one(value), 0)), error_of(kept->agree(0)), error_of(kept->shrink()),
        error_of(kept->duplicate()), error_of(kept->node_group()));
    std::apply(
        [](const auto&... error) {
          for (const Error& each : {error...})
            CHECK_THAT(each.what(), contains("a rank that has ended"));
        },
        errors);
  });
}

}  // namespace rondo::test::blame
