// A rank inside a libuv loop, through one descriptor. Any other event loop does the same.
#include <rondo/runtime/handle.hpp>
#include <rondo/runtime/polled_rank.hpp>
#include <rondo/runtime/runtime.hpp>

#include <fmt/format.h>
#include <uv.h>

#include <optional>

// libuv's timer makes ticks, and a task of the rank takes them.
struct Host {
  rondo::Task<> app(rondo::Rank& self) {
    handle.emplace(self);
    uv_timer_start(&timer, [](uv_timer_t* due) { static_cast<Host*>(due->data)->tick(); }, 5, 5);
    for (int i = 0; i < 3; ++i) {
      const std::optional<int> tick = co_await ticks.receive();
      fmt::print("the rank got tick {} from libuv\n", tick.value());
    }
  }

  // Outside `poll`, the way into the rank is a handle.
  void tick() {
    handle->submit([this, number = ++ticks_made](rondo::Rank&) { return ticks.send(number); });
  }

  void poll() {
    try {
      if (rank.poll()) return;
    } catch (const std::exception& error) {  // It must not pass through libuv's C code.
      fmt::print(stderr, "{}\n", error.what());
      exit_code = 1;
    }
    uv_close(reinterpret_cast<uv_handle_t*>(&watcher), nullptr);
    uv_close(reinterpret_cast<uv_handle_t*>(&timer), nullptr);
  }

  rondo::Channel<int> ticks{1};
  std::optional<rondo::Handle> handle;
  rondo::PolledRank rank{[this](rondo::Rank& self) { return app(self); }};
  uv_poll_t watcher{.data = this};
  uv_timer_t timer{.data = this};
  int ticks_made = 0;
  int exit_code = 0;
};

int main() {
  uv_loop_t* loop = uv_default_loop();
  Host host;
  uv_timer_init(loop, &host.timer);
  uv_poll_init(loop, &host.watcher, host.rank.descriptor());
  uv_poll_start(&host.watcher, UV_READABLE, [](uv_poll_t* watcher, int /*status*/, int /*events*/) {
    static_cast<Host*>(watcher->data)->poll();
  });
  uv_run(loop, UV_RUN_DEFAULT);
  uv_loop_close(loop);
  return host.exit_code;
}
