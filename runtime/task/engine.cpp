#include <rondo/runtime/task/engine.hpp>
#include <rondo/runtime/task/log.hpp>

#include <fmt/core.h>

namespace rondo::detail {

Engine::Engine(Host& host, int id, int size, const Limits& limits)
    : host(host), id(id), size(size), limits(limits), loop(host, this) {
  level_of_environment();  // A wrong RONDO_LOG is reported here, and not in the middle of
                           // something.
}

void Engine::fail(const std::exception_ptr& failure) {
  if (!failure_) {
    note_loss(to_error(failure));
    failure_ = failure;
    on_failure();
  } else if (!is_cancellation(failure) && !loop.abandoned()) {
    log(LogLevel::info,
        [&] { return fmt::format("a later failure: {}", to_error(failure).what()); });
  }
}

void Engine::note_loss(const Error& loss) {
  if (failure_ || loss.code() != Code::rank_lost || loss.ranks().empty()) return;
  const int lost = loss.ranks().front();
  if (lost != id && !std::exchange(noted_loss_, true)) host.tell_launcher_of_loss(lost);
}

std::optional<Error> Engine::failure_as_error() const {
  if (!failure_) return std::nullopt;
  return to_error(failure_);
}

}  // namespace rondo::detail
