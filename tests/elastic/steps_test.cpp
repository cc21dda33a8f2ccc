#include <unordered_map>

#include "elastic/career.hpp"
#include "support/catch.hpp"
#include "support/ranks.hpp"
#include "support/stderr.hpp"

namespace rondo::test {
namespace {

using namespace std::chrono_literals;

Task<int> count_members(Communicator group) {
  int count = 1;
  co_await this_rank().sleep(1ms);
  co_await group.allreduce(one(count));
  co_return count;
}

void run_or_tell(Career& career) {
  try {
    career.run();
  } catch (const std::exception& error) {
    FAIL(error.what() << '\n' << career.story());
  }
}

TEST_CASE("under random faults each step counts once, and all members hold the same state") {
  stderr_of([] {
    explore(150, [](std::uint64_t seed) {
      Career career = Career::draw(seed);
      run_or_tell(career);
    });
  });
}

TEST_CASE("a member or a newcomer may crash at any step of a join, a transfer or a commit") {
  const int victim = GENERATE(1, 3);
  const Career plan{.options = {.ranks = 3, .nodes = {0, 0, 1}, .faults = {Fault::join(200us)}},
                    .elastic = {.min_size = 3},
                    .steps = 5,
                    .words = 600,
                    .step_time = 200us};
  Career undisturbed = plan;
  undisturbed.run();
  REQUIRE(undisturbed.finished.size() == 4);
  for (std::uint64_t step = 0; step < undisturbed.report.steps[victim]; step += 2) {
    Career career = plan;
    career.options.faults.push_back(Fault::crash_at_step(victim, step));
    stderr_of([&] { run_or_tell(career); });
    INFO(career.story());
    CHECK(career.finished.size() >= 3);
  }
}

TEST_CASE("a newcomer that is the first to see a member die is not dropped for that") {
  Career career = Career::draw(17694);  // Rank 3 reports to an agreement, and dies at once.
  run_or_tell(career);
  CHECK(career.report.crashed == std::vector{3});
  CHECK(career.finished == std::set{0, 1, 2, 4, 5, 6, 7, 8});
}

TEST_CASE("newcomers that outnumber the members have no vote until they have the state") {
  // The cut falls within the transfer, which takes 80 ms.
  Career career{.options = {.ranks = 1, .between_nodes = {10us, 1e7}},
                .steps = 20,
                .words = 100'000,
                .step_time = 10ms};
  for (int newcomer = 1; newcomer <= 3; ++newcomer) {
    career.options.faults.push_back(Fault::join(0ms, 1));
    career.options.faults.push_back(Fault::cut(0, newcomer, 40ms));
  }
  run_or_tell(career);
  CHECK(career.started == std::set{0});
  CHECK(career.finished == std::set{0});
  CHECK(career.failed.size() == 3);
}

TEST_CASE("nor do they get one when a member is lost meanwhile") {
  Career career{
      .options = {.ranks = 3, .faults = {Fault::crash(2, 30ms)}, .between_nodes = {10us, 1e7}},
      .steps = 20,
      .words = 100'000,
      .step_time = 10ms};
  for (int newcomer = 3; newcomer < 6; ++newcomer) {
    career.options.faults.push_back(Fault::join(0ms, 1));
    career.options.faults.push_back(Fault::crash(newcomer, 200ms));
  }
  run_or_tell(career);
  CHECK(career.started == std::set{0, 1, 2});
  CHECK(career.finished == std::set{0, 1});
}

TEST_CASE("if rank 0 dies before it has passed on the state, no other rank's becomes the job's") {
  Career career{.options = {.ranks = 3, .faults = {Fault::crash(0, 0ms)}}};
  run_or_tell(career);
  CHECK(career.started.empty());
  CHECK_THAT(career.failed.at(1).what(), contains("the ranks that had its state were lost"));
}

TEST_CASE("the state comes from several members at once") {
  const auto time_with = [](std::vector<int> nodes) {
    Duration admitted{};
    Duration taken{};
    const auto size = static_cast<int>(nodes.size());
    simulate(
        {.ranks = size, .nodes = std::move(nodes), .faults = {Fault::join(1s, 9)}, .jitter = false},
        [&](Rank& rank) -> Task<> {
          std::vector<char> state(rank.id() == 0 ? 8'000'000 : 0, 'x');
          if (rank.is_newcomer()) admitted = rank.now();
          const auto job = co_await Elastic::start(rank, state);
          if (rank.is_newcomer()) taken = rank.now();
          CHECK(std::ranges::count(state, 'x') == 8'000'000);
          co_await rank.sleep(rank.is_newcomer() ? 0s : 1s);
          while (job.group().size() == size) co_await job.step(count_members);
          if (rank.is_newcomer()) co_await job.step(count_members);
          co_await job.finish();
        });
    return taken - admitted;
  };
  CHECK(time_with({0, 1, 2, 3}) * 3 < time_with({0}));
}

TEST_CASE("equal states whose tables lie in different orders are not mixed") {
  using Table = std::unordered_map<int, std::vector<int>>;
  Table expected;
  for (int key = 0; key < 8; ++key) expected[key].assign(2000, key);
  int joined = 0;
  simulate({.ranks = 3, .faults = {Fault::join(5ms)}}, [&](Rank& rank) -> Task<> {
    Table state = rank.id() == 0 ? expected : Table();
    const auto job = co_await Elastic::start(rank, state);
    CHECK(state == expected);
    joined += rank.is_newcomer() ? 1 : 0;
    for (int key = 0; key < rank.id(); ++key) state.insert(state.extract(key));
    while (job.steps() < 50) co_await job.step(count_members);
    co_await job.finish();
  });
  CHECK(joined == 1);
}

TEST_CASE("a newcomer with another state is told so, and the job goes on") {
  int finished = 0;
  simulate({.ranks = 1, .faults = {Fault::join(5ms)}}, [&](Rank& rank) -> Task<> {
    if (float other = 0; rank.is_newcomer()) {
      const Error error = co_await error_of(Elastic::start(rank, other));
      CHECK_THAT(error.what(), contains("not of this program's definition of float"));
      co_return co_await rank.sleep(1h);
    }
    int state = 0;
    const auto job = co_await Elastic::start(rank, state);
    while (job.steps() < 50) state += co_await job.step(count_members);
    co_await job.finish();
    CHECK(state == 50);
    CHECK(rank.now() < 1s);
    ++finished;
  });
  CHECK(finished == 1);
}

TEST_CASE("below its least size a job waits, and says so") {
  Career career{.options = {.ranks = 3, .faults = {Fault::crash(1, 400us), Fault::join(10s)}},
                .elastic = {.min_size = 3},
                .must_survive = true};
  CHECK_THAT(stderr_of([&] { run_or_tell(career); }), contains("it has 2 of the 3 ranks"));
  CHECK(career.report.time > 10s);
}

TEST_CASE("newcomers that ask for another least size keep to the job's") {
  const std::vector faults{Fault::crash(0, 5ms), Fault::crash(1, 1s), Fault::join(2s),
                           Fault::join(3s)};
  std::set<int> sizes;
  const auto program = [&](Rank& rank) -> Task<> {
    int state = 0;
    const auto job = co_await Elastic::start(rank, state, {.min_size = rank.is_newcomer() ? 1 : 4});
    while (job.steps() < 20) sizes.insert(co_await job.step(count_members));
    co_await job.finish();
  };
  stderr_of([&] { simulate({.ranks = 4, .faults = faults}, program); });
  CHECK(sizes == std::set{4});
}

TEST_CASE("by default a stuck member is evicted before the job's timeout") {
  Career career{.options = {.ranks = 3, .faults = {Fault::pause(0, 400us, 1h)}, .timeout = 90s}};
  stderr_of([&] { run_or_tell(career); });
  CHECK(career.finished == std::set{1, 2});
  CHECK_THAT(career.failed.at(0).what(),
             contains("rank 0 was evicted: most members had waited 30 s"));
}

TEST_CASE("work's own exception comes out as it is, and the step can be taken again") {
  simulate({.ranks = 2}, [&](Rank& rank) -> Task<> {
    int state = 0;
    const auto job = co_await Elastic::start(rank, state);
    const auto fail = [](Communicator) -> Task<> { throw std::out_of_range("own"); };
    bool has_caught = false;
    try {
      if (rank.id() == 1) co_await job.step(fail);
    } catch (const std::out_of_range&) {
      has_caught = true;
    }
    CHECK(has_caught == (rank.id() == 1));
    state += co_await job.step(count_members);
    co_await job.finish();
    CHECK(std::pair(state, job.steps()) == std::pair(2, std::int64_t{1}));
    const Error late = co_await error_of(job.step(count_members));
    CHECK_THAT(late.what(), contains("has finished"));
  });
}

TEST_CASE("a step that no new group can mend is not repeated for ever") {
  const Error error = error_of([] {
    simulate({.ranks = 3, .faults = {Fault::crash(2, 1ms)}}, [](Rank& rank) -> Task<> {
      int state = 0;
      const auto job = co_await Elastic::start(rank, state);
      const auto ask_the_dead = [&](Communicator) -> Task<> {
        co_await rank.lookup<int>(2, "none");
      };
      co_await job.step(ask_the_dead);
    });
  });
  CHECK_THAT(error.what(), contains("rank 2"));
  CHECK(error.code() == Code::rank_lost);
}

TEST_CASE("of members that disagree on the number of steps, the fewer or else the younger fail") {
  const int ranks = GENERATE(2, 3);
  const int odd_one = ranks == 2 ? 1 : 0;
  const int its_steps = GENERATE(2, 4);
  explore(10, [&](std::uint64_t seed) {
    std::map<int, std::string> ends;
    simulate({.ranks = ranks, .seed = seed}, [&](Rank& rank) -> Task<> {
      int state = 0;
      const auto job = co_await Elastic::start(rank, state);
      const auto run = [&]() -> Task<> {
        while (job.steps() < (rank.id() == odd_one ? its_steps : 3))
          co_await job.step(count_members);
        co_await job.finish();
      };
      const Result<> end = co_await attempt(run());
      ends[rank.id()] = end ? std::to_string(job.steps()) : end.error().what();
    });
    CHECK_THAT(
        ends.extract(odd_one).mapped(),
        contains(its_steps == 2 ? "takes another step after 2, but this rank has called finish"
                                : "has called finish after 3 steps, but this rank takes another"));
    for (const auto& [rank, end] : ends) CHECK(end == "3");
  });
}

TEST_CASE("a member that is alone hears a newcomer, though its steps never wait") {
  simulate({.ranks = 1, .faults = {Fault::join(1ms)}}, [](Rank& rank) -> Task<> {
    int state = 0;
    const auto job = co_await Elastic::start(rank, state);
    const auto compute = [](Communicator) -> Task<> { co_return; };
    while (job.group().size() == 1 && job.steps() < 100'000) co_await job.step(compute);
    if (rank.is_newcomer()) co_await job.step(compute);
    CHECK(job.group().size() == 2);
    co_await job.finish();
  });
}

}  // namespace
}  // namespace rondo::test
