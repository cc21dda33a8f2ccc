#include <rondo/runtime/transport/fabric/wakeup.hpp>
#include <rondo/runtime/transport/reactor.hpp>

#include <fcntl.h>
#include <poll.h>
#include <asio/posix/stream_descriptor.hpp>

namespace rondo::detail {

struct FabricWakeup::State {
  explicit State(Reactor& owner) : reactor(&owner), descriptor(owner.executor()) {}

  Reactor* reactor;  // Null once the descriptor is closed.
  asio::posix::stream_descriptor descriptor;
  bool pending = false;
};

FabricWakeup::FabricWakeup(Reactor& reactor, int descriptor)
    : state_(std::make_shared<State>(reactor)) {
  Descriptor copy(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "copy the fabric's wait object");
  state_->descriptor.assign(copy.get());
  reactor.adopt(copy.release());
}

FabricWakeup::~FabricWakeup() {
  state_->reactor = nullptr;
  // Asio forgets a descriptor that it releases. One that it closes stays in its epoll set for as
  // long as the provider's copy is open.
  ::close(state_->descriptor.release());
}

bool FabricWakeup::readable() const {
  pollfd question{state_->descriptor.native_handle(), POLLIN, 0};
  return ::poll(&question, 1, 0) > 0;
}

void FabricWakeup::expect() {
  if (std::exchange(state_->pending, true)) return;
  state_->descriptor.async_wait(asio::posix::descriptor_base::wait_read,
                                [state = state_](asio::error_code) {
                                  state->pending = false;
                                  if (state->reactor != nullptr) state->reactor->stir();
                                });
}

}  // namespace rondo::detail
