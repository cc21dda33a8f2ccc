#include <rondo/runtime/result.hpp>
#include <rondo/runtime/task/semaphore.hpp>

namespace rondo::detail {

class Semaphore::Waiter final : public Wait {
 public:
  Waiter(Semaphore& semaphore, const char* what, Kind kind, bool& given)
      : Wait(&semaphore.waiters_, OnCancel::fail, kind), given(given), what_(what) {}
  std::string describe() const override { return what_; }
  bool& given;

 private:
  const char* what_;
};

Task<bool> Semaphore::take(const char* what, Wait::Kind kind) {
  if (Loop::current().spend()) co_await Yield();
  throw_if_cancelled();
  bool given = try_take();
  if (given || closed_) co_return given;
  co_await Waiter(*this, what, kind, given);
  // Cancelled between being woken and running, as the loser of a `when_any` is. What it took now
  // would be dropped.
  if (given && this_task_is_cancelled()) give();
  throw_if_cancelled();
  co_return given;
}

void Semaphore::give() noexcept {
  if (waiters_.empty()) {
    ++free_;
    return;
  }
  auto& next = static_cast<Waiter&>(waiters_.front());
  next.given = true;
  next.wake();
}

void Semaphore::close() noexcept {
  closed_ = true;
  while (!waiters_.empty()) waiters_.front().wake();
}

}  // namespace rondo::detail
