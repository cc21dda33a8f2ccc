#include <rondo/runtime/base/descriptor.hpp>
#include <rondo/runtime/host/driver.hpp>
#include <rondo/runtime/polled_rank.hpp>

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <array>

namespace rondo {
namespace detail {
namespace {

/// Asio keeps its epoll descriptor to itself, so this gathers the same sockets in a second one,
/// with descriptors that stand for the rank's timers and for work that is waiting.
class PolledDriver final : public Driver {
 public:
  PolledDriver(IoContext& io, const Settings& settings)
      : Driver(io.make_executor(), settings, PollPolicy::never) {
    watch(bell_.get(), EPOLLIN);
    watch(alarm_.get(), EPOLLIN);
  }
  PolledDriver(const PolledDriver&) = delete;
  PolledDriver& operator=(const PolledDriver&) = delete;
  ~PolledDriver() override { unwind(); }

  int descriptor() const noexcept { return epoll_.get(); }
  void posted() override { ::eventfd_write(bell_.get(), 1); }

  /// All are edge-triggered, so to collect their events is to quiet the descriptor.
  void collect_events() {
    std::array<epoll_event, 64> events{};
    while (::epoll_wait(epoll_.get(), events.data(), events.size(), 0) == std::ssize(events)) {
    }
  }

 private:
  void watch(int descriptor, std::uint32_t events) {
    epoll_event event{.events = events | EPOLLET, .data = {}};
    if (::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor, &event) != 0) {
      throw_errno("watch a descriptor");
    }
  }
  void adopt(int descriptor) override { watch(descriptor, EPOLLIN | EPOLLOUT); }
  /// The descriptors of the user's own operations would be missing from its epoll set.
  bool shares_executor() const override { return false; }

  void wake_at(Duration deadline) override {
    // A timer that has fired must be set again, even for the same moment.
    if (std::exchange(deadline_, deadline) == deadline && deadline > now()) return;
    itimerspec alarm{};
    if (deadline != forever) {
      const Duration left = std::max(deadline - now(), Duration(1));
      alarm.it_value = {left / std::chrono::seconds(1), (left % std::chrono::seconds(1)).count()};
    }
    ::timerfd_settime(alarm_.get(), 0, &alarm, nullptr);
  }

  Descriptor epoll_{::epoll_create1(EPOLL_CLOEXEC), "make an epoll descriptor"};
  Descriptor bell_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an eventfd"};
  Descriptor alarm_{::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
                    "make a timerfd"};
  Duration deadline_ = forever;
};

}  // namespace
}  // namespace detail

struct PolledRank::State {
  std::unique_ptr<detail::IoContext> io = detail::IoContext::make_private();
  std::shared_ptr<detail::PolledDriver> driver;
  bool running = true;
  std::exception_ptr failure;
};

PolledRank::PolledRank(App app, const Options& options) : state_(std::make_unique<State>()) {
  state_->driver = std::make_shared<detail::PolledDriver>(*state_->io, detail::settle(options));
  state_->driver->start(std::move(app), [state = state_.get()](const std::exception_ptr& failure) {
    state->running = false;
    state->failure = failure;
  });
  state_->driver->posted();
}

PolledRank::PolledRank(PolledRank&& other) noexcept = default;
PolledRank& PolledRank::operator=(PolledRank&& other) noexcept = default;
PolledRank::~PolledRank() = default;

int PolledRank::descriptor() const noexcept { return state_->driver->descriptor(); }

bool PolledRank::poll() {
  constexpr int kMostHandlers = 32;
  State& state = *state_;
  state.driver->collect_events();
  state.driver->stir();
  state.io->restart();
  int handlers = 0;
  while (state.running && handlers < kMostHandlers && state.io->poll_one()) ++handlers;
  if (state.running && handlers == kMostHandlers) state.driver->posted();
  if (state.failure) std::rethrow_exception(state.failure);
  return state.running;
}

}  // namespace rondo
