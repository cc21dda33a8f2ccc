#include <rondo/runtime/net/network.hpp>
#include <rondo/runtime/runtime.hpp>

#include <map>
#include <numeric>
#include <set>

#include "support/catch.hpp"
#include "support/ranks.hpp"

namespace rondo::test {
namespace {

using namespace std::chrono_literals;

struct Cargo {
  std::string label;
  std::vector<std::uint32_t> bulk;
  std::map<std::string, std::vector<double>> table;
  std::vector<std::string> words;
  bool operator==(const Cargo&) const = default;
};
struct Where {};
struct Opaque {
  int* pointer;
};
struct GiveOpaque {};
struct Porter;
struct Relay {
  std::vector<ActorRef<Porter>> route;
};
struct Relayed {
  std::vector<ActorRef<Porter>> route;
  Reply<int> reply;
};

struct Porter {
  int bias = 0;
  std::vector<Reply<int>> kept;

  Cargo handle(Cargo cargo) { return cargo; }
  int handle(Where) const { return this_rank().id() + bias; }
  void handle(int amount) { bias += amount; }
  int handle(Opaque opaque) { return *opaque.pointer; }
  Opaque handle(GiveOpaque) { return {&bias}; }
  Task<> handle(Relay relay, Reply<int> reply) {
    return handle(Relayed{std::move(relay.route), std::move(reply)});
  }
  Task<> handle(Relayed relayed) {
    if (relayed.route.empty() && bias < 0) co_return kept.push_back(std::move(relayed.reply));
    if (relayed.route.empty()) co_return relayed.reply.send(this_rank().id());
    const ActorRef<Porter> next = relayed.route.back();
    relayed.route.pop_back();
    co_await next.tell(moved(relayed));
  }
};

/// Runs `body` on rank 0, and keeps the others until it has ended.
App led_by(std::function<Task<>(Rank&)> body) {
  return [body = std::move(body)](Rank& rank) -> Task<> {
    if (rank.id() == 0) co_return co_await body(rank);
    static_cast<void>(co_await attempt(rank.lookup<Porter>(0, "never")));
  };
}

Cargo cargo_of(std::size_t size) {
  Cargo cargo{std::string(size, 'l'), std::vector<std::uint32_t>(size), {}, {}};
  std::iota(cargo.bulk.begin(), cargo.bulk.end(), size);
  cargo.table["a"].assign(size / 3, 0.5);
  cargo.table[std::string(size / 7, 'k')].assign(2, 1.5);
  for (std::size_t i = 0; i < size / 50; ++i) cargo.words.push_back(std::to_string(i));
  return cargo;
}

TEST_CASE("values of every size go there and back whole, in both directions at once") {
  const std::string transport = GENERATE(from_range(transports()));
  CAPTURE(transport);
  int finished = 0;
  on_ranks(transport, 2, [&](Rank& rank) -> Task<> {
    const ActorRef<Porter> other = co_await rank.spawn_on<Porter>(1 - rank.id());
    std::vector<Cargo> sent;
    std::vector<Task<Cargo>> asks;
    for (const std::size_t size :
         std::vector{0, 1, 1023, 1024, 4095, 4096, 16'384, 65'537, 700'001, 3}) {
      asks.push_back(other.ask(sent.emplace_back(cargo_of(size))));
    }
    const std::vector<Cargo> back = co_await when_all(std::move(asks));
    CHECK((back == sent));
    ++finished;
    while (finished < 2) co_await rank.sleep(1ms);
  });
}

TEST_CASE("a rank that finishes loses none of what it sent") {
  const std::string transport = GENERATE(from_range(transports()));
  struct Tally {
    std::size_t* bytes;
    void handle(const std::vector<char>& chunk) const { *bytes += chunk.size(); }
  };
  std::size_t bytes = 0;
  on_ranks(transport, 2, [&](Rank& rank) -> Task<> {
    if (rank.id() == 1) {
      const ActorRef<Tally> tally = co_await rank.lookup<Tally>(0, "tally");
      for (int i = 0; i < 100; ++i) co_await tally.tell<std::vector<char>>(100'000U, 'x');
      for (int i = 0; i < 100; ++i) CHECK_FALSE(tally.try_tell<std::vector<char>>(100'000U, 'x'));
    } else {
      rank.spawn<Tally>(ActorOptions{.name = "tally"}, &bytes);
      const Error end = co_await error_of(rank.lookup<Tally>(1, "never"));
      CHECK(end.code() == Code::rank_finished);
    }
  });
  CHECK(bytes == 20'000'000);
}

TEST_CASE("a group is spawned, found by name, told and asked all at once") {
  on_ranks(GENERATE(from_range(transports())), 4, led_by([](Rank& rank) -> Task<> {
             const ActorGroup<Porter> group =
                 co_await rank.spawn_group<Porter>(ActorOptions{.name = "porter"}, 10);
             const ActorGroup<Porter> found = co_await rank.lookup_group<Porter>("porter");
             CHECK((found.members == group.members));
             co_await group.tell(5);
             const std::vector<int> places = co_await found.ask(Where{});
             CHECK(places == std::vector{15, 16, 17, 18});
             co_await group.stop();
             const Error error = co_await error_of(group.ask(Where{}));
             CHECK(error.code() == Code::stopped);
           }));
}

TEST_CASE("references and reply slots travel in messages, through any number of ranks") {
  on_ranks(GENERATE(from_range(transports())), 4, led_by([](Rank& rank) -> Task<> {
             const std::vector<ActorRef<Porter>> on = (co_await rank.spawn_group<Porter>()).members;
             const std::vector far{on[3], on[0], on[2]};
             const std::vector home{on[0], on[2]};
             const int last = co_await on[1].ask<Relay>(far);
             const int here = co_await on[1].ask<Relay>(home);
             CHECK(last == 3);
             CHECK(here == 0);
           }));
}

TEST_CASE(
    "an ask follows its slot: it outlives the rank that passed it on, but not the one that has "
    "it") {
  explore(30, {.ranks = 3, .faults = {Fault::crash(1, 1s), Fault::crash(2, 2s)}},
          led_by([](Rank& rank) -> Task<> {
            const ActorRef<Porter> first = co_await rank.spawn_on<Porter>(1);
            const ActorRef<Porter> last = co_await rank.spawn_on<Porter>(2, -1);
            const std::vector route{last};
            const Error error = co_await error_of(first.ask<Relay>(route));
            CHECK(error.code() == Code::rank_lost);
            CHECK(error.ranks() == std::vector{2});
            CHECK(first.try_tell(1)->why == Refusal::rank_lost);
          }));
}

TEST_CASE("an ask fails if its slot is lost between two other ranks") {
  const bool crashes = GENERATE(false, true);
  SimOptions options{.ranks = 3, .faults = {Fault::cut(1, 2, 0s)}};
  if (crashes) options.faults.push_back(Fault::crash(1, 1s));
  simulate(options, led_by([&](Rank& rank) -> Task<> {
             const ActorRef<Porter> first =
                 co_await rank.spawn_on<Porter>(1, ActorOptions{.on_failure = OnFailure::stop});
             const ActorRef<Porter> last = co_await rank.spawn_on<Porter>(2);
             const std::vector route{last};
             const Error error = co_await error_of(first.ask<Relay>(route));
             CHECK(error.code() == Code::rank_lost);
             CHECK(error.ranks() == std::vector{crashes ? 1 : 2});
           }));
}

TEST_CASE("a type with no wire form works on its own rank, and is named elsewhere") {
  simulate({.ranks = 2}, led_by([](Rank& rank) -> Task<> {
             const std::vector<ActorRef<Porter>> on =
                 (co_await rank.spawn_group<Porter>(ActorOptions{.mailbox = 1})).members;
             int value = 7;
             const int local = co_await on[0].ask(Opaque{&value});
             CHECK(local == 7);
             const Error message = co_await error_of(on[1].ask(Opaque{&value}));
             const Error answer = co_await error_of(on[1].ask(GiveOpaque{}));
             CHECK_THAT(message.what(), contains("Opaque cannot go to another rank"));
             CHECK_THAT(answer.what(), contains("Opaque cannot go to another rank"));
             const int still_works = co_await on[1].ask(Where{});
             CHECK(still_works == 1);
           }));
}

TEST_CASE("a rank that sends nonsense is cut off and named") {
  using enum detail::Protocol;
  // A long value, a failed answer, credit, a goodbye, and three that do not exist.
  const std::uint8_t kind =
      GENERATE(frame_kind(actors, 0), frame_kind(actors, 3), frame_kind(actors, 4),
               frame_kind(membership, 1), frame_kind(actors, 15), frame_kind(transfers, 9), 255);
  on_ranks(GENERATE(from_range(transports())), 2, [kind](Rank& rank) -> Task<> {
    const std::vector<std::byte> junk(17, std::byte{0xff});
    detail::FrameHeader header{.kind = kind};
    header.fields.fill(std::byte{9});
    if (rank.id() == 1) detail::Network::current().router.post(0, header, junk);
    const Error error = co_await error_of(rank.lookup<Porter>(1 - rank.id(), "never"));
    CHECK(error.ranks() == std::vector{1 - rank.id()});
    if (rank.id() == 0) CHECK_THAT(error.what(), contains("rank 1 was cut off"));
  });
}

TEST_CASE("ranks that linger serve until the last has done its work") {
  on_ranks(GENERATE(from_range(transports())), 3, [](Rank& rank) -> Task<> {
    rank.spawn<Porter>({.name = "porter"});
    if (rank.id() == 1) {
      co_await rank.sleep(20ms);
      const ActorGroup<Porter> porters = co_await rank.lookup_group<Porter>("porter");
      const std::vector<int> answers = co_await porters.ask(Where{});
      CHECK(answers == std::vector{0, 1, 2});
    }
    co_await rank.linger();
  });
}

TEST_CASE("lingering outlasts every rank that works, whichever others crash or leave") {
  explore(300, [](std::uint64_t seed) {
    const int leaver = static_cast<int>(seed % 6);
    const std::vector faults{Fault::crash(0, seed % 7 * 10s),
                             Fault::crash_at_random_step(static_cast<int>(seed % 5), 30)};
    std::set<int> working{0, 1, 2, 3, 4};
    std::set<int> working_at_first_release;
    std::set<int> released;
    const SimReport report =
        simulate({.ranks = 5, .seed = seed, .faults = faults}, [&](Rank& rank) -> Task<> {
          co_await rank.sleep(rank.random() % 50 * 1s);
          working.erase(rank.id());
          if (rank.id() == leaver) co_return;
          co_await rank.linger();
          if (released.empty()) working_at_first_release = working;
          released.insert(rank.id());
        });
    for (int rank = 0; rank < 5; ++rank) {
      if (std::ranges::count(report.crashed, rank) > 0) continue;
      REQUIRE_FALSE(working_at_first_release.contains(rank));
      REQUIRE(released.contains(rank) == (rank != leaver));
    }
  });
}

TEST_CASE("asking a rank that has finished says what was asked") {
  simulate({.ranks = 2}, [](Rank& rank) -> Task<> {
    if (rank.id() == 0) co_return;
    const Error error = co_await error_of(rank.lookup<Porter>(0, "porter"));
    CHECK(std::string(to_string(error.code())) == "rank_finished");
    CHECK_THAT(error.what(), contains("rank 1 waits for an actor named \"porter\" on rank 0"));
  });
}

TEST_CASE("a static handler can take a Reply, and a Result gives its value as an optional does") {
  struct Namer {
    static void handle(int count, Reply<std::string> reply) { reply.send(count, 'a'); }
  };
  simulate({}, [](Rank& rank) -> Task<> {
    const ActorRef<Namer> namer = rank.spawn<Namer>();
    const Result<std::string> name = co_await attempt(namer.ask(3));
    CHECK(*name == "aaa");
    CHECK(name->size() == 3);
    co_await namer.stop();
    const Result<std::string> none = co_await attempt(namer.ask(3));
    CHECK_THROWS_AS(*none, Error);
  });
}

}  // namespace
}  // namespace rondo::test
