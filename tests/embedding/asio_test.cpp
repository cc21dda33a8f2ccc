#include <rondo/runtime/asio.hpp>
#include <rondo/runtime/background_rank.hpp>
#include <rondo/runtime/runtime.hpp>

#include <asio/bind_cancellation_slot.hpp>
#include <asio/bind_executor.hpp>
#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <asio/local/connect_pair.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/read.hpp>
#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/use_future.hpp>
#include <asio/write.hpp>

#include <csignal>
#include <thread>

#include "programs.hpp"
#include "support/catch.hpp"
#include "support/ranks.hpp"

using namespace rondo;
using namespace rondo::test;
using namespace std::chrono_literals;
using Stream = asio::local::stream_protocol::socket;

namespace {

void hosted(const App& app) { on_one_loop({Options()}, app); }

asio::awaitable<int> after(Duration delay, int value) {
  asio::steady_timer timer(co_await asio::this_coro::executor, delay);
  co_await timer.async_wait(asio::use_awaitable);
  if (value < 0) throw std::range_error("negative");
  co_return value;
}

Task<int> doubled(Rank& rank, int value) {
  co_await rank.sleep(1ms);
  if (value < 0) throw std::range_error("negative");
  co_return 2 * value;
}

/// Runs `io` until `condition` holds.
void run_until(asio::io_context& io, const std::function<bool()>& condition) {
  while (!condition()) REQUIRE(io.run_one_for(2min) == 1);
}

std::vector<void (*)(int)> signal_handlers() {
  std::vector<void (*)(int)> handlers;
  for (int signal = 1; signal < SIGRTMIN; ++signal) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    handlers.push_back(action.sa_handler);
  }
  return handlers;
}

}  // namespace

TEST_CASE("several ranks share a host's loop that several threads run") {
  asio::io_context io;
  std::vector<std::future<void>> ends;
  for (const Options& options : job_on(GENERATE(Transport::shm, Transport::tcp), 4)) {
    ends.push_back(async_run(io.get_executor(), ring, options, asio::use_future));
  }
  std::vector<std::jthread> threads(3);
  for (std::jthread& thread : threads) thread = std::jthread([&io] { io.run(); });
  for (std::future<void>& end : ends) CHECK_NOTHROW(end.get());
}

TEST_CASE("idle ranks leave the host's loop nothing to run, and its signals alone") {
  const auto handlers = signal_handlers();
  std::atomic<int> alive = 0;
  asio::io_context io;
  const auto app = [&](Rank& rank) -> Task<> {
    co_await ring(rank);
    co_await idle_on(rank, alive);
  };
  for (const Options& options : job_on(GENERATE(Transport::shm, Transport::tcp), 2)) {
    async_run(io.get_executor(), app, options, [](const std::exception_ptr&) {});
  }
  run_until(io, [&] { return alive == 2; });
  int handlers_run = 0;
  while (handlers_run < 1000 && io.run_one_for(100ms) == 1) ++handlers_run;
  CHECK(handlers_run < 1000);
  CHECK(!io.stopped());
  CHECK(signal_handlers() == handlers);
}

TEST_CASE("a rank that is always busy lets the host's own handlers run") {
  asio::io_context io;
  bool rung = false;
  int asks = 0;
  asio::steady_timer timer(io);
  const auto app = [&](Rank& rank) -> Task<> {
    const auto counter = rank.spawn<Counter>();
    timer.expires_after(1ms);
    timer.async_wait([&](asio::error_code) { rung = true; });
    while (!rung) asks = co_await counter.ask(Add{1});
  };
  auto end = async_run(io.get_executor(), app, asio::use_future);
  io.run();
  end.get();
  CHECK(asks > 0);
}

TEST_CASE("a task awaits Asio's timers and sockets") {
  hosted([](Rank& rank) -> Task<> {
    asio::steady_timer timer(executor_of(rank), 5ms);
    co_await timer.async_wait(use_task);
    CHECK(std::chrono::steady_clock::now() >= timer.expiry());

    Stream near(executor_of(rank));
    Stream far(executor_of(rank));
    asio::local::connect_pair(near, far);
    std::vector<int> sent(1 << 19);  // More than the kernel holds, so both sides must wait.
    for (int i = 0; i < std::ssize(sent); ++i) sent[i] = i;
    std::vector<int> received(sent.size());
    const auto counts = co_await when_all(asio::async_write(near, asio::buffer(sent), use_task),
                                          asio::async_read(far, asio::buffer(received), use_task));
    CHECK(std::get<1>(counts) == sent.size() * sizeof(int));
    CHECK((received == sent));

    near.close();
    std::error_code code;
    try {
      co_await far.async_read_some(asio::buffer(received), use_task);
    } catch (const std::system_error& error) {
      code = error.code();
    }
    CHECK(code == asio::error::eof);
  });
}

TEST_CASE("a task gets the value or the exception of an Asio coroutine") {
  hosted([](Rank& rank) -> Task<> {
    Task<int> good = asio::co_spawn(executor_of(rank), after(1ms, 7), use_task);
    const int value = co_await good;
    CHECK(value == 7);
    Task<int> bad = asio::co_spawn(executor_of(rank), after(1ms, -1), use_task);
    const Error error = co_await error_of(std::move(bad));
    CHECK_THAT(error.what(), contains("negative"));
  });
}

TEST_CASE("only an error in an operation's first place is thrown") {
  hosted([](Rank&) -> Task<> {
    const auto start = [](auto handler) {
      const auto executor = handler.get_executor();
      asio::post(executor, [kept = std::move(handler)]() mutable {
        kept(std::exception_ptr(), asio::error::eof);
      });
    };
    const asio::error_code value =
        co_await asio::async_initiate<const UseTask&, void(std::exception_ptr, asio::error_code)>(
            start, use_task);
    CHECK(value == asio::error::eof);
  });
}

TEST_CASE("cancelling a task cancels the Asio operation that it awaits") {
  hosted([](Rank& rank) -> Task<> {
    asio::steady_timer timer(executor_of(rank), 24h);
    Stream near(executor_of(rank));
    Stream far(executor_of(rank));
    asio::local::connect_pair(near, far);
    std::string text(2, ' ');

    Error error = co_await error_of(timeout(1ms, timer.async_wait(use_task)));
    CHECK(error.code() == Code::timeout);
    CHECK_THAT(error.what(), contains("an operation of Asio's"));
    error = co_await error_of(timeout(1ms, asio::async_read(far, asio::buffer(text), use_task)));
    CHECK(error.code() == Code::timeout);
    Task<int> coroutine = asio::co_spawn(executor_of(rank), after(24h, 1), use_task);
    error = co_await error_of(timeout(1ms, std::move(coroutine)));
    CHECK(error.code() == Code::timeout);

    asio::write(near, asio::buffer("ok", 2));
    co_await asio::async_read(far, asio::buffer(text), use_task);
    CHECK(text == "ok");
  });
}

TEST_CASE("a task that is already cancelled starts no Asio operation") {
  hosted([](Rank& rank) -> Task<> {
    Stream near(executor_of(rank));
    Stream far(executor_of(rank));
    asio::local::connect_pair(near, far);
    co_await task_group([&](TaskGroup& group) -> Task<> {
      group.cancel();
      co_await near.async_write_some(asio::buffer("x", 1), use_task);
    });
    CHECK(far.available() == 0);
  });
}

TEST_CASE("a task does not wait for an operation whose own loop was destroyed") {
  hosted([](Rank&) -> Task<> {
    auto other = std::make_unique<asio::io_context>();
    Task<int> never = asio::co_spawn(other->get_executor(), after(24h, 1), use_task);
    const auto destroy = [&]() -> Task<> { co_return other.reset(); };
    const Error error = co_await error_of(when_all(std::move(never), destroy()));
    CHECK(error.code() == Code::stopped);

    // Nor does it cancel one, if it is cancelled before it has heard of that.
    other = std::make_unique<asio::io_context>();
    never = asio::co_spawn(other->get_executor(), after(24h, 1), use_task);
    const auto start_and_destroy = [&]() -> Task<> {
      other->poll();
      co_return other.reset();
    };
    const auto winner = co_await when_any(std::move(never), start_and_destroy());
    CHECK(winner.index() == 1);
  });
}

TEST_CASE("an Asio coroutine awaits a rank, and jobs on it") {
  asio::io_context io;
  BackgroundRank background;
  const Handle handle = background.handle();
  const auto host = [&]() -> asio::awaitable<std::string> {
    const App app = ring;
    const Options options;
    co_await async_run(io.get_executor(), app, options, asio::use_awaitable);
    const auto good = [](Rank& rank) { return doubled(rank, 21); };
    const int value = co_await async_submit(io.get_executor(), handle, good, asio::use_awaitable);
    try {
      const auto bad = [](Rank& rank) { return doubled(rank, -1); };
      co_await async_submit(io.get_executor(), handle, bad, asio::use_awaitable);
    } catch (const std::range_error& error) {
      co_return std::to_string(value) + " " + error.what();
    }
    co_return "";
  };
  auto story = asio::co_spawn(io, host(), asio::use_future);
  auto nothing = async_submit(io.get_executor(), handle, [](Rank&) {}, asio::use_future);
  auto owned = async_submit(
      io.get_executor(), handle, [](Rank&) { return std::make_unique<int>(3); }, asio::use_future);
  io.run();
  CHECK(story.get() == "42 negative");
  CHECK_NOTHROW(nothing.get());
  CHECK(*owned.get() == 3);
}

TEST_CASE("a handler runs on its own executor, and never inside the call that started the rank") {
  asio::io_context io;
  asio::io_context elsewhere;
  const Options wrong{.rank = 5, .size = 2};
  std::exception_ptr failure;
  async_run(
      io.get_executor(), ring, wrong,
      asio::bind_executor(elsewhere, [&](std::exception_ptr end) { failure = std::move(end); }));
  io.run();
  CHECK(!failure);
  elsewhere.run();
  REQUIRE(failure);
  CHECK_THROWS_WITH(std::rethrow_exception(failure), "there is no rank 5 in a job of 2");
}

TEST_CASE("a host cancels a rank through its token, even one that has not joined its job") {
  const bool joins = GENERATE(true, false);
  std::atomic<int> alive = 0;
  asio::io_context io;
  asio::cancellation_signal signal;
  std::exception_ptr failure;
  async_run(
      io.get_executor(), [&](Rank& rank) { return idle_on(rank, alive); },
      local_job(joins ? 1 : 2)[0],
      asio::bind_cancellation_slot(signal.slot(),
                                   [&](std::exception_ptr end) { failure = std::move(end); }));
  if (joins) run_until(io, [&] { return alive == 1; });
  signal.emit(asio::cancellation_type::terminal);
  io.run();
  CHECK(alive == 0);
  REQUIRE(failure);
  CHECK(detail::to_error(failure).code() == Code::cancelled);
}

TEST_CASE("destroying the host's loop unwinds a rank, whatever its tasks wait for") {
  std::atomic<int> alive = 0;
  std::atomic<bool> released = false;
  bool completed = false;
  const auto in_asio = [&](Rank& rank, bool nested) -> Task<> {
    const Witness witness(alive);
    if (nested) {
      Task<int> coroutine = asio::co_spawn(executor_of(rank), after(24h, 1), use_task);
      co_await coroutine;
    }
    asio::steady_timer timer(executor_of(rank), 24h);
    co_await timer.async_wait(use_task);
  };
  const auto off_loop = [&]() -> Task<> {
    const Witness witness(alive);
    co_await offload([&] { released.wait(false); });
  };
  const auto releaser = [&](Rank& rank) -> Task<> {
    try {
      co_await shield(idle_on(rank, alive));
    } catch (const Error&) {
      released = true;
      released.notify_all();
    }
  };
  const auto app = [&](Rank& rank) -> Task<> {
    co_await when_all(in_asio(rank, false), in_asio(rank, true), off_loop(), releaser(rank));
  };
  {
    asio::io_context io;
    async_run(io.get_executor(), app, [&](const std::exception_ptr&) { completed = true; });
    if (GENERATE(true, false)) run_until(io, [&] { return alive == 4; });
    if (GENERATE(true, false)) io.poll();
  }
  CHECK(alive == 0);
  CHECK(!completed);
}

TEST_CASE("a simulation refuses what would make it unrepeatable") {
  simulate({}, [](Rank& rank) -> Task<> {
    CHECK(error_of([&] { executor_of(rank); }).code() == Code::invalid_argument);
    CHECK(error_of([&] { const Handle handle(rank); }).code() == Code::invalid_argument);
    co_return;
  });
}
