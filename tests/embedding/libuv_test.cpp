#include <rondo/runtime/polled_rank.hpp>

#include <uv.h>

#include <list>

#include "programs.hpp"
#include "support/catch.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

struct Guest {
  Guest(uv_loop_t& loop, const App& app, const Options& options) : rank(app, options) {
    REQUIRE(uv_poll_init(&loop, &watcher, rank.descriptor()) == 0);
    watcher.data = this;
    uv_poll_start(&watcher, UV_READABLE, [](uv_poll_t* handle, int /*status*/, int /*events*/) {
      static_cast<Guest*>(handle->data)->wake();
    });
  }
  void wake() {
    ++wakes;
    try {
      if (rank.poll()) return;
      outcome = "finished";
    } catch (const std::exception& error) {
      outcome = error.what();
    }
    close();
  }
  void close() { uv_close(reinterpret_cast<uv_handle_t*>(&watcher), nullptr); }

  PolledRank rank;
  uv_poll_t watcher{};
  int wakes = 0;
  std::string outcome;
};

}  // namespace

TEST_CASE("three ranks run to their end inside one libuv loop") {
  uv_loop_t loop;
  REQUIRE(uv_loop_init(&loop) == 0);
  std::list<Guest> guests;
  for (const Options& options : job_on(GENERATE(Transport::shm, Transport::tcp), 3)) {
    guests.emplace_back(loop, ring, options);
  }
  uv_run(&loop, UV_RUN_DEFAULT);
  for (const Guest& guest : guests) CHECK(guest.outcome == "finished");
  CHECK(uv_loop_close(&loop) == 0);
}

TEST_CASE("libuv sleeps while its ranks are idle") {
  uv_loop_t loop;
  REQUIRE(uv_loop_init(&loop) == 0);
  std::atomic<int> idle = 0;
  const auto app = [&](Rank& rank) -> Task<> {
    co_await ring(rank);
    co_await idle_on(rank, idle);
  };
  const std::vector<Options> job = job_on(GENERATE(Transport::shm, Transport::tcp), 2);
  Guest first(loop, app, job[0]);
  Guest second(loop, app, job[1]);
  while (idle < 2) REQUIRE(uv_run(&loop, UV_RUN_ONCE) != 0);

  uv_timer_t alarm;
  uv_timer_init(&loop, &alarm);
  uv_timer_start(&alarm, [](uv_timer_t* timer) { uv_stop(timer->loop); }, 300, 0);
  first.wakes = second.wakes = 0;
  uv_run(&loop, UV_RUN_DEFAULT);
  CHECK(first.wakes + second.wakes < 20);  // The last credits may still be on their way.

  first.close();
  second.close();
  uv_close(reinterpret_cast<uv_handle_t*>(&alarm), nullptr);
  uv_run(&loop, UV_RUN_DEFAULT);
  CHECK(uv_loop_close(&loop) == 0);
}
