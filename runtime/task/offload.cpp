#include <rondo/runtime/offload.hpp>
#include <rondo/runtime/result.hpp>
#include <rondo/runtime/task/engine.hpp>

namespace rondo::detail {

Task<> run_off_loop(std::function<void()> job) {
  throw_if_cancelled();
  std::exception_ptr failure;
  const auto guarded = [&] {
    try {
      job();
    } catch (...) {
      failure = std::current_exception();
    }
  };
  co_await Loop::current().engine().host.offload(std::cref(guarded));
  if (failure) std::rethrow_exception(failure);
}

}  // namespace rondo::detail
