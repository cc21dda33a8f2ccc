#include <rondo/runtime/result.hpp>
#include <rondo/runtime/task/permits.hpp>

namespace rondo::detail {

class Permits::Waiter final : public Wait {
 public:
  Waiter(Permits& permits, const char* what, Kind kind, bool& given)
      : Wait(&permits.waiters_, OnCancel::fail, kind), given(given), what_(what) {}
  std::string describe() const override { return what_; }
  bool& given;

 private:
  const char* what_;
};

Task<bool> Permits::take(const char* what, Wait::Kind kind) {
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

void Permits::give() noexcept {
  if (waiters_.empty()) {
    ++free_;
    return;
  }
  auto& next = static_cast<Waiter&>(waiters_.front());
  next.given = true;
  next.wake();
}

void Permits::close() noexcept {
  closed_ = true;
  while (!waiters_.empty()) waiters_.front().wake();
}

}  // namespace rondo::detail
