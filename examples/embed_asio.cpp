// Two ranks as guests on a program's own Asio loop. Each side awaits the other.
#include <rondo/runtime/asio.hpp>
#include <rondo/runtime/rank.hpp>

#include <fmt/format.h>
#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>

using namespace std::chrono_literals;

struct Doubler {
  static int handle(int number) { return 2 * number; }
};

asio::awaitable<void> serve(rondo::Handle handle, rondo::ActorRef<Doubler> doubler) {
  const auto executor = co_await asio::this_coro::executor;
  const auto job = [doubler](rondo::Rank&) { return doubler.ask(21); };
  const int answer = co_await rondo::async_submit(executor, handle, job, asio::use_awaitable);
  fmt::print("rank 1 answers {}\n", answer);
}

rondo::Task<> app(rondo::Rank& rank) {
  if (rank.id() == 1) rank.spawn<Doubler>({.name = "doubler"});
  if (rank.id() == 0) {
    asio::steady_timer timer(rondo::executor_of(rank), 10ms);
    co_await timer.async_wait(rondo::use_task);  // A task awaits Asio.

    const auto doubler = co_await rank.lookup<Doubler>(1, "doubler");
    const rondo::Handle handle(rank);
    co_await asio::co_spawn(rondo::executor_of(rank), serve(handle, doubler), rondo::use_task);
  }
  co_await rank.linger();
}

asio::awaitable<void> host(rondo::Options options) {
  const auto executor = co_await asio::this_coro::executor;
  co_await rondo::async_run(executor, app, options, asio::use_awaitable);  // Asio awaits a rank.
  fmt::print("a rank has ended\n");
}

int main() {
  asio::io_context io;
  for (const rondo::Options& options : rondo::local_job(2)) {
    asio::co_spawn(io, host(options), [](const std::exception_ptr& failure) {
      if (failure) std::rethrow_exception(failure);
    });
  }
  io.run();  // Returns by itself, as the ranks leave no work behind.
}
