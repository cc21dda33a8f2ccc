#include <rondo/runtime/background_rank.hpp>
#include <rondo/runtime/detail/driver.hpp>

#include <asio/io_context.hpp>

#include <thread>

namespace rondo {

using detail::Driver;
using detail::Engine;

struct BackgroundRank::State {
  enum class Order : std::uint8_t { serve, finish, quit };

  explicit State(const Options& options)
      : driver(std::make_shared<Driver>(io.get_executor(), detail::settle(options),
                                        Driver::Manners::own_thread)) {
    driver->start([this](Rank&) { return serve(); },
                  [this](const std::exception_ptr& outcome) {
                    failure = outcome;
                    io.stop();
                  });
    thread = std::thread([this] { io.run(); });
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { end(Order::quit); }

  Task<> serve() {
    Engine& engine = driver->engine();
    while (order == Order::serve || (order == Order::finish && engine.submissions > 0)) {
      co_await engine.changed.wait(order == Order::serve ? "work from another thread" : "");
    }
  }

  void end(Order last) {
    if (!thread.joinable()) return;
    driver->inbox()->post([this, last] {
      Engine& engine = driver->engine();
      order = last;
      engine.changed.wake_all();
      if (last == Order::quit && !engine.has_joined()) {
        engine.fail(
            std::make_exception_ptr(Error(Code::stopped, "the rank ended before it had joined")));
      }
    });
    thread.join();
  }

  asio::io_context io{1};
  std::shared_ptr<Driver> driver;
  Order order = Order::serve;
  std::exception_ptr failure;
  std::thread thread;
};

BackgroundRank::BackgroundRank(const Options& options) : state_(std::make_unique<State>(options)) {}
BackgroundRank::BackgroundRank(BackgroundRank&& other) noexcept = default;
BackgroundRank& BackgroundRank::operator=(BackgroundRank&& other) noexcept = default;
BackgroundRank::~BackgroundRank() = default;

Handle BackgroundRank::handle() const { return Handle(state_->driver->inbox()); }

void BackgroundRank::finish() {
  if (state_->io.get_executor().running_in_this_thread()) {
    throw Error(Code::deadlock, "a BackgroundRank cannot be finished by one of its own tasks");
  }
  state_->end(State::Order::finish);
  if (state_->failure) std::rethrow_exception(state_->failure);
}

}  // namespace rondo
