#include <rondo/runtime/transport/fabric/wakeup.hpp>
#include <rondo/runtime/transport/reactor.hpp>

#include <fcntl.h>
#include <poll.h>
#include <asio/posix/stream_descriptor.hpp>

namespace rondo::detail {

/// Asio has the descriptor only from `expect` until it fires. While it is in Asio's epoll set, the
/// kernel passes every packet's arrival on to that set too, which a busy rank would pay for.
struct FabricWakeup::State {
  State(Reactor& owner, int original)
      : reactor(&owner),
        copy(::fcntl(original, F_DUPFD_CLOEXEC, 0), "copy the fabric's wait object"),
        watch(owner.executor()) {}

  Reactor* reactor;  // Null once the descriptor is closed.
  Descriptor copy;
  asio::posix::stream_descriptor watch;
};

FabricWakeup::FabricWakeup(Reactor& reactor, int descriptor)
    : state_(std::make_shared<State>(reactor, descriptor)) {
  reactor.adopt(state_->copy.get());
}

FabricWakeup::~FabricWakeup() {
  state_->reactor = nullptr;
  if (state_->watch.is_open()) state_->watch.release();
  state_->copy = Descriptor();
}

bool FabricWakeup::readable() const {
  pollfd question{state_->copy.get(), POLLIN, 0};
  return ::poll(&question, 1, 0) > 0;
}

void FabricWakeup::expect() {
  if (state_->watch.is_open()) return;
  state_->watch.assign(state_->copy.get());
  state_->watch.async_wait(asio::posix::descriptor_base::wait_read,
                           [state = state_](asio::error_code) {
                             if (state->reactor == nullptr) return;
                             state->watch.release();
                             state->reactor->stir();
                           });
}

}  // namespace rondo::detail
