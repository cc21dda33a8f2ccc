#include <rondo/partition/graph/columns/column.hpp>
#include <rondo/partition/graph/shuffle/worker.hpp>
#include <rondo/runtime/runtime.hpp>

namespace rondo::graph::detail {

Task<> Worker::run(std::function<void()> job) {
  if (failure_) co_return;
  std::exception_ptr failure;
  const auto guarded = [&] {
    try {
      job();
    } catch (...) {
      failure = std::current_exception();
    }
  };
  if (stays_on_loop) {
    guarded();
    co_await yield();
  } else {
    co_await offload(guarded);
  }
  if (failure) fail(rondo::detail::to_error(failure));
}

Task<> Worker::sweep(std::int64_t rows, std::function<void(std::int64_t, std::int64_t)> job) {
  constexpr std::int64_t kAtATime = 64 * kBlockRows;
  for (std::int64_t row = 0; row < rows && !failure_; progress_.show(row, rows)) {
    const std::int64_t end = std::min(rows, row + kAtATime);
    co_await run([&] {
      for (; row < end; row += kBlockRows) job(row, std::min(kBlockRows, end - row));
    });
    row = end;
  }
}

void Worker::fail(const Error& failure) {
  if (!failure_) failure_.emplace(failure.code(), failure.what(), std::vector{this_rank().id()});
}

}  // namespace rondo::graph::detail
