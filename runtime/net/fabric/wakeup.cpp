#include <rondo/runtime/net/fabric/wakeup.hpp>
#include <rondo/runtime/net/reactor.hpp>

#include <fcntl.h>
#include <poll.h>

namespace rondo::detail {

/// Asio has the descriptor only from `expect` until it fires. While it is in Asio's epoll set, the
/// kernel passes every packet's arrival on to that set too, which a busy rank would pay for.
struct FabricWakeup::State {
  State(Reactor& owner, int original)
      : reactor(&owner),
        copy(::fcntl(original, F_DUPFD_CLOEXEC, 0), "copy the fabric's wait object") {}

  void fired() {
    if (reactor == nullptr) return;
    watch.reset();
    reactor->stir();
  }

  Reactor* reactor;  // Null once the descriptor is closed.
  Descriptor copy;
  std::unique_ptr<Executor::Watch> watch;
};

FabricWakeup::FabricWakeup(Reactor& reactor, int descriptor)
    : state_(std::make_shared<State>(reactor, descriptor)) {
  reactor.adopt(state_->copy.get());
}

FabricWakeup::~FabricWakeup() {
  state_->reactor = nullptr;
  state_->watch.reset();
  state_->copy = Descriptor();
}

bool FabricWakeup::readable() const {
  pollfd question{state_->copy.get(), POLLIN, 0};
  return ::poll(&question, 1, 0) > 0;
}

void FabricWakeup::expect() {
  if (state_->watch) return;
  state_->watch = state_->reactor->executor().watch(state_->copy.get());
  state_->watch->wait(Executor::Event::readable, Callback::to<&State::fired>(state_));
}

}  // namespace rondo::detail
