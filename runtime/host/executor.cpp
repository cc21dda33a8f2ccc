#include <rondo/runtime/host/asio_executor.hpp>

#include <atomic>

namespace rondo::detail {

std::atomic<IoContext::Maker> offered_context = nullptr;  // One for all libraries of a process.

std::unique_ptr<IoContext> IoContext::make_private() { return AsioContext<>::make(); }

std::unique_ptr<IoContext> IoContext::make() {
  const Maker offered = offered_context;
  return offered != nullptr ? offered() : make_private();
}

IoContext::Offer::Offer(Maker maker) : maker_(maker) {
  Maker none = nullptr;
  offered_context.compare_exchange_strong(none, maker);
}

IoContext::Offer::~Offer() { offered_context.compare_exchange_strong(maker_, nullptr); }

}  // namespace rondo::detail
