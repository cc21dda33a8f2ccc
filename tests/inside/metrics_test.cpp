// In a simulation every time is known.
#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/runtime.hpp>

#include <algorithm>
#include <cmath>

#include "support/catch.hpp"
#include "support/ranks.hpp"
#include "support/stderr.hpp"

namespace rondo::test {
namespace {

using namespace std::chrono_literals;

double metric(const std::string& name, const std::map<std::string, std::string>& labels = {}) {
  double sum = 0;
  for (const Metric& found : this_rank().metrics()) {
    if (found.name == name && std::ranges::includes(found.labels, labels)) sum += found.value;
  }
  return sum;
}

struct Load {
  std::string bytes;
};
struct Trip {};
struct Porter {
  static Task<> handle(const Load& /*load*/) { return this_rank().sleep(1s); }
  static void handle(Trip /*message*/) { throw std::runtime_error("tripped"); }
};

}  // namespace

TEST_CASE("metrics say how long a rank has waited, in which calls and for whom") {
  const std::vector<int> nodes = GENERATE(std::vector{0, 0}, std::vector{0, 1});
  simulate({.ranks = 2, .nodes = nodes, .jitter = false}, [](Rank& rank) -> Task<> {
    const auto world = co_await Communicator::world(rank);
    std::vector<float> values(8);
    for (int i = 0; i < 500; ++i) {
      if (rank.id() == 1 && i % 100 == 99) co_await rank.sleep(1s);
      co_await world.allreduce(values);
    }
    co_await world.barrier();
    if (rank.id() == 1) co_await rank.sleep(2s);
    co_await world.agree(1);
    const double waited = rank.id() == 0 ? 5 : 0;
    CHECK(metric("rondo_collective_calls_total", {{"operation", "allreduce"}}) == 500);
    CHECK(metric("rondo_collective_calls_total", {{"operation", "barrier"}}) == 1);
    CHECK(std::abs(metric("rondo_collective_seconds_total", {{"operation", "allreduce"}}) -
                   waited) < 0.05);
    CHECK(std::abs(
              metric("rondo_peer_wait_seconds_total", {{"peer", std::to_string(1 - rank.id())}}) -
              7 * waited / 5) < 0.05);
  });
}

TEST_CASE("metrics count a link's bytes, mailboxes and restarts, and overlapping waits once") {
  simulate({.ranks = 2, .jitter = false}, [](Rank& rank) -> Task<> {
    if (rank.id() == 1) {
      rank.spawn<Porter>({.name = "porter", .on_failure = OnFailure::restart});
      co_await rank.sleep(1500ms);
      CHECK(metric("rondo_actors") == 1);
      CHECK(metric("rondo_mailbox_messages", {{"name", "porter"}, {"rank", "1"}}) == 2);
      CHECK(std::abs(metric("rondo_link_received_bytes_total") - 4e6) < 1000);
      co_await rank.linger();
      CHECK(metric("rondo_actor_restarts_total", {{"name", "porter"}}) == 1);
      co_return;
    }
    const auto porter = co_await rank.lookup<Porter>(1, "porter");
    std::vector<Task<>> asks(4);
    for (Task<>& ask : asks) ask = porter.ask<Load>(std::string(1'000'000, 'x'));
    co_await when_all(std::move(asks));
    CHECK(std::abs(metric("rondo_peer_wait_seconds_total") - 4) < 0.05);
    CHECK(std::abs(metric("rondo_link_sent_bytes_total", {{"peer", "1"}}) - 4e6) < 1000);
    co_await error_of(porter.ask(Trip{}));
    co_await rank.sleep(1s);
  });
}

TEST_CASE("Prometheus's format has each family together, and refuses a wrong name") {
  CHECK(to_prometheus({{"b_total", {{"x", "\\"}}, 3e9},
                       {"a", {}, NAN},
                       {"b_total", {{"x", "é"}}, -INFINITY}}) ==
        "# TYPE a gauge\na{} NaN\n# TYPE b_total counter\n"
        "b_total{x=\"\\\\\"} 3000000000\nb_total{x=\"é\"} -Inf\n");
  for (const char* name : {"", "1a", "a b", "a\n"}) {
    CHECK_THROWS_AS(to_prometheus({{name, {}, 1}}), Error);
    CHECK_THROWS_AS(to_prometheus({{"a", {{name, ""}}, 1}}), Error);
  }
}

TEST_CASE("the log goes to the host's sink, and to stderr if that throws or is taken away") {
  const auto trip = [] {
    simulate({.ranks = 2}, [](Rank& rank) -> Task<> {
      if (rank.id() == 1) co_await rank.spawn<Porter>({.on_failure = OnFailure::stop}).tell(Trip{});
    });
  };
  std::vector<LogRecord> records;
  set_log_sink([&](const LogRecord& record) { records.push_back(record); });
  CHECK(stderr_of(trip).empty());
  REQUIRE(records.size() == 1);
  CHECK(records[0].rank == 1);
  CHECK_THAT(records[0].text, contains("tripped"));
  set_log_sink([&](const LogRecord& record) { records.push_back(record); }, LogLevel::debug);
  trip();
  CHECK(std::ranges::count(records, LogLevel::debug, &LogRecord::level) > 0);
  set_log_sink([](const LogRecord& /*record*/) { throw std::runtime_error("full"); });
  CHECK(stderr_of(trip) == records[0].line() + '\n');
  set_log_sink(nullptr);
  CHECK(stderr_of(trip) == records[0].line() + '\n');
}

}  // namespace rondo::test
