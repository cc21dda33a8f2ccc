#include "soak/workload.hpp"

#include <rondo/partition/graph/fetch.hpp>
#include <rondo/partition/graph/partition.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "collectives/trial.hpp"
#include "soak/dice.hpp"

namespace rondo::soak {
namespace {

using namespace std::chrono_literals;
using Words = std::vector<std::uint64_t>;

void expect(bool holds, const char* what) {
  if (!holds) throw std::logic_error(fmt::format("a wrong result: {}", what));
}

Words words_of(std::uint64_t seed, std::size_t count) {
  Words words(count);
  for (std::size_t i = 0; i < count; ++i) words[i] = seed + i * (seed | 1U);
  return words;
}

/// It depends on the order, so it shows messages that overtake one another.
std::uint64_t fold(std::uint64_t digest, const Words& words) {
  for (const std::uint64_t word : words) digest = digest * 31 + word;
  return digest + 1;
}

struct Append {
  Words words;
};
struct Digest {};
struct Trip {};
struct Tally {
  void handle(const Append& append) { digest = fold(digest, append.words); }
  std::uint64_t handle(Digest) const { return digest; }
  static void handle(Trip) { throw std::runtime_error("tripped"); }

  std::uint64_t digest = 0;
};

struct Answer {
  Reply<std::uint64_t> reply;
  std::uint64_t value;
};
struct Deputy {
  static void handle(Answer answer) { answer.reply.send(answer.value); }
};

struct Hire {};
struct Delegate {
  ActorRef<Deputy> deputy;
  std::uint64_t value;
};
struct Foreman {
  static ActorRef<Tally> handle(Hire) {
    return spawn_child<Tally>(ActorOptions{
        .mailbox = 2, .on_failure = OnFailure::restart, .max_restarts = 1, .backoff = 5us});
  }
  Task<> handle(Delegate job, Reply<std::uint64_t> reply) const {
    co_await job.deputy.tell<Answer>(std::move(reply), job.value);
  }
};

/// Throws any other error on.
void expect_tripped(const Result<>& result) {
  expect(!result, "a failure went unnoticed");
  if (result.error().code() != Code::failed) throw Error(result.error());
  expect(std::string(result.error().what()).find("tripped") != std::string::npos, "another cause");
}

class Player {
 public:
  Player(const Workload& workload, Rank& rank, Communicator world)
      : workload_(workload), rank_(rank), group_(std::move(world)) {
    tune(group_, Dice(workload.seed));
  }

  Task<> run() {
    for (bool goes_on = true; goes_on;) {
      const Result<> played = co_await attempt(noting_errors(play()));
      if (played) co_return note(Entry::Kind::finished, 0, operations_);
      if (!is_expected(played.error())) throw Error(played.error());
      const Result<> recovered = co_await attempt(noting_errors(recover()));
      if (recovered) continue;
      if (!is_expected(recovered.error())) throw Error(recovered.error());
      // A mismatch is with a rank that had come to `agree`, and that will now shrink too.
      goes_on = recovered.error().code() == Code::mismatch;
    }
    note(Entry::Kind::left, set_of(group_.members()), operations_);
  }

  bool has_recovered() const { return has_recovered_; }

 private:
  static bool is_expected(const Error& error) {
    return error.code() == Code::rank_lost || error.code() == Code::rank_finished ||
           error.code() == Code::revoked || error.code() == Code::mismatch ||
           error.code() == Code::timeout || error.code() == Code::stopped;
  }

  void note(Entry::Kind kind, Ranks ranks = 0, std::int64_t value = 0, std::string text = {}) {
    workload_.note({kind, rank_.id(), group_.epoch(), ranks, value, std::move(text)});
  }

  /// Around each of several tasks, as the others hear of their cancellation before it is thrown.
  Task<> noting_errors(Task<> task) {
    const Result<> result = co_await attempt(std::move(task));
    if (result) co_return;
    const Error& error = result.error();
    if (std::exchange(last_error_, error.what()) != error.what()) {
      note(Entry::Kind::failed, set_of(error.ranks()), static_cast<int>(error.code()),
           error.what());
    }
    throw Error(error);
  }

  void tune(const Communicator& group, Dice dice) const {
    if (dice.one_in(2)) return;
    detail::CollectiveActor::of(group).set_chunk_bytes(workload_.small_chunk_bytes);
  }
  int some_count(Dice& dice) const {
    return dice.spread(workload_.most_elements >> (dice.one_in(8) ? 0 : 3), 8);
  }

  Task<> play() {
    for (bool more = true; more;) {
      Dice dice(hash(workload_.seed, ++round_));
      Task<> round = traffic(dice.fork());
      if (dice.one_in(workload_.mishap_odds)) round = mishap(dice.fork(), std::move(round));
      co_await round;
      if (workload_.mean_pause > 0s) {
        // Ranks wake at different times, so some sleep inside a call and some outside.
        co_await rank_.sleep(workload_.mean_pause * (dice.below(16) + rank_.random() % 6) / 10);
      }
      if (dice.one_in(3)) more = co_await vote(workload_.wants_more(round_, group_.size()));
    }
  }

  Task<std::int64_t> agree(std::int64_t value) {
    const std::int64_t least =
        co_await group_.agree(value, {.needs_majority = workload_.needs_majority});
    ++operations_;
    expect(least <= value, "an agreement is not on the least value");
    note(Entry::Kind::agreed, set_of(group_.members()), least);
    co_return least;
  }

  Task<bool> vote(bool more) {
    const auto ballot = [&](int rank) {
      return 1 + static_cast<std::int64_t>(hash(round_, rank) % 1000);
    };
    const std::int64_t least = co_await agree(more ? ballot(rank_.id()) : 0);
    expect(least == 0 || std::ranges::count(group_.members(), least, ballot) > 0,
           "an agreement is on nobody's value");
    co_return least > 0;
  }

  /// Goes on from the latest round that any survivor had begun.
  Task<> recover() {
    last_error_.clear();
    has_recovered_ = true;
    const Ranks before = set_of(group_.members());
    group_ = co_await group_.shrink({.needs_majority = workload_.needs_majority});
    ++operations_;
    note(Entry::Kind::shrank, before & ~set_of(group_.members()));
    tune(group_, Dice(workload_.seed + group_.epoch()));
    const std::int64_t least = co_await agree(-round_);
    round_ = -least;
  }

  Task<> traffic(Dice dice) {
    const int kind = dice.below(32);
    if (kind < 14) return collective(group_, dice);
    if (kind < 15) return own_reduction(dice);
    if (kind < 18) return letters(dice);
    if (kind < 21) return actors(dice);
    if (kind < 26) return until_revoked(in_new_group(dice));
    if (kind < 31) return all_at_once(dice);
    return dice.one_in(2) ? partition(dice) : letters(dice);
  }

  Task<> all_at_once(Dice dice) {
    std::vector<Task<>> tasks;
    tasks.push_back(noting_errors(collective(group_, dice.fork())));
    tasks.push_back(noting_errors(collective(group_, dice.fork())));
    tasks.push_back(noting_errors(dice.one_in(2) ? letters(dice) : actors(dice)));
    return when_all(std::move(tasks));
  }

  Task<> mishap(Dice dice, Task<> round) {
    const bool is_own = dice.below(group_.size()) == group_.rank();
    const int kind = dice.below(8);
    if (kind == 0) return stray(is_own);
    if (kind == 1 && workload_.may_dawdle) return dawdle(is_own);
    if (!is_own) return round;
    const auto longest = static_cast<int>(workload_.longest_cancelled_call.count());
    return first_of(std::move(round), cancel_after(Duration(dice.spread(longest, 10))));
  }

  static Task<> first_of(Task<> one, Task<> other) {
    co_await when_any(std::move(one), std::move(other));
  }

  Task<> cancel_after(Duration limit) {
    co_await rank_.sleep(limit);
    note(Entry::Kind::cancelled);
    throw Error(Code::revoked, "this rank gave up", {rank_.id()});
  }

  Task<> stray(bool is_own) {
    if (is_own) note(Entry::Kind::strayed);
    Words words(is_own ? 3 : 4);
    co_await group_.allreduce(words);
    expect(group_.size() == 1, "calls that differ were taken for the same");
  }

  Task<> dawdle(bool is_own) {
    if (is_own) note(Entry::Kind::dawdled);
    co_await rank_.sleep(is_own ? 5s : 0s);
    const Communicator impatient = group_.with_timeout(2s);
    co_await impatient.barrier();
  }

  Task<> collective(Communicator group, Dice dice) {
    static const std::vector<test::Method> methods = test::all_methods();
    test::Method method = methods[dice.below(static_cast<int>(methods.size()))];
    if (!test::Trial{method}.suits(group)) method.algorithm = Algorithm::automatic;
    const int most = some_count(dice);
    const test::Trial trial = test::Trial::random(method, group.size(), dice.bits(), most);
    co_await trial.run(group);
    ++operations_;
  }

  Task<> own_reduction(Dice dice) {
    const std::size_t count = some_count(dice);
    const std::uint64_t seed = dice.bits();
    std::vector<Words> buffers;
    Words total(count);
    for (int member = 0; member < group_.size(); ++member) {
      for (int buffer = 0; buffer <= member % 2; ++buffer) {
        Words words = words_of(hash(seed + buffer, member), count);
        std::ranges::transform(total, words, total.begin(), std::bit_xor());
        if (member == group_.rank()) buffers.push_back(std::move(words));
      }
    }
    co_await group_.allreduce_buffers(buffers, std::bit_xor<std::uint64_t>());
    expect(buffers.front() == total && buffers.back() == total, "a reduction by a function");
    ++operations_;
  }

  /// Each member sends a few to the one that is some way ahead of it.
  Task<> letters(Dice dice) {
    const int distance = dice.below(group_.size());
    const int to = (group_.rank() + distance) % group_.size();
    const int from = (group_.rank() + group_.size() - distance) % group_.size();
    const int tag = 1 + static_cast<int>(round_ % 1'000'000);
    // From 64 KiB, a message waits for its receive.
    const int room = dice.one_in(8) ? 9000 : some_count(dice);
    const int messages = 1 + dice.below(3);
    // A death ends a receive from any rank, and leaves its message to the next.
    const bool from_any = messages == 1 && dice.one_in(2);
    std::vector<Task<>> tasks;
    for (int message = 0; message < messages; ++message) {
      const std::size_t count = room - dice.spread(room, 6);
      const std::uint64_t seed = dice.bits();
      tasks.push_back(noting_errors(send(words_of(seed + group_.rank(), count), to, tag)));
      tasks.push_back(
          noting_errors(receive(words_of(seed + from, count), room, from, from_any, tag)));
    }
    return when_all(std::move(tasks));
  }

  Task<> send(Words words, int to, int tag) {
    co_await group_.send(words, to, tag);
    ++operations_;
  }

  Task<> receive(Words expected, int room, int from, bool from_any, int tag) {
    Words place(room);
    const Received got = co_await group_.receive(place, from_any ? any_rank : from, tag);
    co_await yield();  // If this is cancelled, an earlier one may have left it another message.
    place.resize(got.count);
    expect(got.source == from && place == expected, "a message");
    ++operations_;
  }

  /// A rank whose `split` has failed never comes to the new group. It shrinks the old one, and so
  /// ends this receive, for which nothing is ever sent.
  Task<> until_revoked(Task<> task) {
    return first_of(noting_errors(std::move(task)),
                    noting_errors(receive({}, 0, group_.rank(), false, 0)));
  }

  Task<> in_new_group(Dice dice) {
    const std::uint64_t seed = dice.bits();
    const int self = group_.rank();
    const auto colour = [&](int rank) { return static_cast<int>(hash(seed, rank) % 2); };
    const auto key = [&](int rank) { return static_cast<int>(hash(seed, rank) / 2 % 4); };
    const Topology& topology = group_.topology();
    std::vector<int> ranks(group_.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    std::optional<Communicator> made;
    const int way = dice.below(5);
    if (way < 2) {
      std::erase_if(ranks, [&](int rank) { return colour(rank) != colour(self); });
      std::ranges::sort(ranks, {}, [&](int rank) { return std::pair(key(rank), rank); });
      const Task<Communicator> making =
          way == 0 ? group_.split(colour(self), key(self)) : group_.subgroup(ranks);
      made = co_await making;
    } else if (way == 2) {
      made = co_await group_.duplicate();
    } else if (way == 3) {
      std::erase_if(ranks,
                    [&](int rank) { return topology.node_of[rank] != topology.node_of[self]; });
      made = co_await group_.node_group();
    } else {
      ranks = topology.leaders;
      made = co_await group_.leader_group();
      if (!made) co_return expect(std::ranges::count(ranks, self) == 0, "a leader has no group");
    }
    for (int& rank : ranks) rank = group_.members()[rank];
    expect(made->members() == ranks, "the members of a new group");
    ++operations_;
    tune(*made, dice.fork());
    for (int left = 1 + dice.below(2); left > 0; --left) co_await collective(*made, dice.fork());
  }

  /// Each member builds a small tree of actors on another, feeds it, and breaks or stops it.
  Task<> actors(Dice shared) {
    Dice dice(hash(shared.bits(), rank_.id()));
    const auto any_member = [&] { return group_.members()[dice.below(group_.size())]; };
    const ActorOptions options{.on_failure = OnFailure::stop};
    const int host = any_member();
    const auto foreman = co_await rank_.spawn_on<Foreman>(host, options);
    const auto tally = co_await foreman.ask(Hire{});
    std::uint64_t expected = 0;
    for (int left = dice.below(6); left > 0; --left, ++operations_) {
      const std::size_t count = dice.one_in(16) ? 500 + dice.below(200) : some_count(dice);
      Words words = words_of(dice.bits(), count);
      expected = fold(expected, words);
      co_await tally.tell<Append>(std::move(words));
    }
    const std::uint64_t digest = co_await tally.ask(Digest{});
    expect(digest == expected, "what an actor was told");
    const int ending = dice.below(4);
    if (ending == 0) {
      expect_tripped(co_await attempt(tally.ask(Trip{})));
      const std::uint64_t fresh = co_await tally.ask(Digest{});
      expect(fresh == 0, "an actor kept its state through a restart");
      co_await tally.tell(Trip{});
      const Result<> ended = co_await foreman.stopped();
      // Only its rank's end stops it in good order, and then this throws.
      if (ended) static_cast<void>(co_await timeout(60s, rank_.lookup<Deputy>(host, "nobody")));
      expect_tripped(ended);
    } else if (ending == 1) {
      const auto deputy = co_await rank_.lookup<Deputy>(any_member(), "deputy");
      const std::uint64_t answer = co_await foreman.ask(Delegate{deputy, digest});
      expect(answer == digest, "an answer from a third rank");
    }
    co_await (dice.one_in(2) ? foreman.stop() : foreman.kill());
    operations_ += 4;
  }

  Task<> partition(Dice dice) {
    using Ids = std::vector<graph::NodeId>;
    const int nodes = 1 + some_count(dice);
    const int size = group_.size();
    const graph::PartitionOptions options{.csr = dice.one_in(2),
                                          .chunk_bytes = std::size_t{256} << dice.below(10)};
    const int first = nodes / size * group_.rank() + std::min(nodes % size, group_.rank());
    const int end = first + nodes / size + (group_.rank() < nodes % size ? 1 : 0);
    std::array<Ids, 2> given;
    std::array<Ids, 2> due;
    for (int member = 0; member < size; ++member) {
      for (int left = some_count(dice); left > 0; --left) {
        const std::array edge{dice.below(nodes), dice.below(nodes)};
        for (int side = 0; side < 2; ++side) {
          if (member == group_.rank()) given[side].push_back(edge[side]);
          if (edge[0] >= first && edge[0] < end) due[side].push_back(edge[side]);
        }
      }
    }
    graph::Input input = graph::Input::edges(std::move(given[0]), std::move(given[1]));
    input.set_num_nodes(nodes);
    const graph::Part part = co_await graph::partition(group_, std::move(input), options);
    expect(std::ranges::equal(part.edges().sources(), due[0]) &&
               std::ranges::equal(part.edges().destinations(), due[1]),
           "the edges of a part");

    Ids own(end - first);
    std::iota(own.begin(), own.end(), first);
    const graph::Array rows(std::move(own));
    const graph::Array fetched =
        co_await graph::fetch_rows(group_, part.nodes().book, rows, due[1]);
    expect(std::ranges::equal(fetched.values<graph::NodeId>(), due[1]), "rows from their owners");
    operations_ += 2;
  }

  const Workload& workload_;
  Rank& rank_;
  Communicator group_;
  std::int64_t round_ = 0;
  std::int64_t operations_ = 0;
  std::string last_error_;
  bool has_recovered_ = false;
};

}  // namespace

Task<> Workload::run(Rank& rank) const {
  rank.spawn<Deputy>(ActorOptions{.name = "deputy"});
  Player player(*this, rank, co_await Communicator::world(rank));
  co_await player.run();
  // A round that failed may have left a tell on its way, which must not find its rank gone.
  if (may_dawdle && player.has_recovered()) co_await rank.sleep(100s);
}

}  // namespace rondo::soak
