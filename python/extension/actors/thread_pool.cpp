#include "thread_pool.hpp"

#include <rondo/runtime/actor/actors.hpp>

#include <fmt/core.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>

#include "../call.hpp"
#include "../deferred_release.hpp"
#include "../errors.hpp"
#include "../without_gil.hpp"

namespace rondo::python {
namespace {

using namespace std::chrono_literals;

/// Beyond so many threads, one is added only if all are stuck.
constexpr int kManyThreads = 64;

class InvocationWait final : public detail::Wait {
 public:
  InvocationWait(Invocation& invocation, OnCancel on_cancel)
      : Wait(&invocation.ended.list(), on_cancel), invocation_(invocation) {}
  std::string describe() const override {
    return fmt::format("its method {} to return", invocation_.method);
  }
  std::vector<const detail::Fiber*> blockers() const override {
    const detail::Actor* actor =
        invocation_.blocker != 0 ? detail::Actors::current().find(invocation_.blocker) : nullptr;
    if (actor == nullptr) return {};
    return {actor};
  }

 private:
  const Invocation& invocation_;
};

void mark_done(Invocation& invocation) {
  invocation.is_done = true;
  invocation.ended.wake_all();
}

/// A thread that is still in Python as that ends must not be unwound: see WithoutGil.
nb::object call_in_python(nb::handle function, const nb::tuple& arguments) {
  PyObject* result = nullptr;
  try {
    result = PyObject_CallObject(function.ptr(), arguments.ptr());
  } catch (...) {
    for (;;) ::pause();
  }
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

}  // namespace

void Invocation::set_outcome(nb::handle result) {
  outcome = {Pickle::of(nb::bytes(result[1]), result[2], asker == actor.rank),
             from_python(result[0])};
}

ThreadPool::ThreadPool(const BackgroundRank& rank, nb::handle run)
    : run_(run), handle_(rank.handle()), rank_(&rank) {}

void ThreadPool::submit(InvocationPtr invocation) {
  const std::scoped_lock lock(mutex_);
  queue_.push_back(std::move(invocation));
  arrived_.wake_all();
  wake_thread();
}

Task<> ThreadPool::perform(InvocationPtr invocation) {
  using OnCancel = detail::Wait::OnCancel;
  submit(invocation);
  std::exception_ptr cancellation;
  try {
    while (!invocation->is_done) co_await InvocationWait(*invocation, OnCancel::fail);
    co_return;
  } catch (const Error&) {
    cancellation = std::current_exception();
  }
  invocation->is_cancelled = true;
  if (invocation->blocking_call != nullptr) invocation->blocking_call->cancel();
  if (!invocation->is_done) {
    submit(InvocationPtr(
        new Invocation{.kind = Invocation::Kind::cancel, .instance = invocation->instance}));
    detail::TimerFor deadline([&ended = invocation->ended] { ended.wake_all(); });
    deadline.arm_in(1s);
    co_await InvocationWait(*invocation, OnCancel::stay);
  }
  if (!invocation->is_done || invocation->outcome.failure) std::rethrow_exception(cancellation);
}

void ThreadPool::complete(InvocationPtr invocation) const {
  calls_of(handle_).post([invocation = std::move(invocation)] { mark_done(*invocation); });
}

void ThreadPool::stop_driving() {
  const std::scoped_lock lock(mutex_);
  rank_ = nullptr;
}

void ThreadPool::shut_down() {
  std::unique_lock lock(mutex_);
  is_shut_down_ = true;
  changed_.notify_all();
  changed_.wait(lock, [this] { return threads_ == running_; });
}

void ThreadPool::wake_thread() {
  if (queue_.size() <= (is_exchanging_ ? 1U : 0U)) return;
  if (threads_ == 0) add_thread();
  changed_.notify_one();
  if (!stall_.armed()) stall_.arm_in(1ms);
}

void ThreadPool::add_thread() {
  std::thread([self = shared_from_this()] { self->work(); }).detach();
  ++threads_;
}

void ThreadPool::look_for_stall() try {
  const std::scoped_lock lock(mutex_);
  const int taken = std::exchange(taken_, 0);
  if (queue_.empty() || is_shut_down_) return;
  const bool are_few = threads_ < kManyThreads;
  if (running_ == threads_ && (taken == 0 || (are_few && taken < threads_))) add_thread();
  stall_.arm_in(are_few ? 1ms : 10ms);
} catch (const std::system_error& error) {
  detail::Loop::current().engine().fail(
      Error(Code::system, fmt::format("cannot start a thread for an actor: {}", error.what())));
}

InvocationPtr ThreadPool::take() {
  if (queue_.empty()) return nullptr;
  InvocationPtr invocation = std::move(queue_.front());
  queue_.pop_front();
  ++taken_;
  ++running_;
  return invocation;
}

Task<InvocationPtr> ThreadPool::exchange(InvocationPtr done) {
  if (done) mark_done(*done);
  is_exchanging_ = true;
  co_await detail::Yield(detail::Wait::OnCancel::stay);  // The answer goes first.
  std::unique_lock lock(mutex_);
  if (queue_.empty() && !detail::this_task_is_cancelled()) {
    lock.unlock();
    detail::TimerFor deadline([this] { arrived_.wake_all(); });
    deadline.arm_in(10ms);
    co_await arrived_.wait("", detail::Wait::OnCancel::stay);
    lock.lock();
  }
  is_exchanging_ = false;
  InvocationPtr invocation = take();
  wake_thread();
  co_return invocation;
}

InvocationPtr ThreadPool::next(InvocationPtr done, bool has_run) {
  std::unique_lock lock(mutex_);
  running_ -= has_run ? 1 : 0;
  if (has_run && rank_ != nullptr && !has_driver_) {
    has_driver_ = true;
    Pending<InvocationPtr> exchanging = rank_->defer(exchange(done));
    lock.unlock();
    InvocationPtr invocation;
    try {
      invocation = exchanging.get();
      done = nullptr;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): an ending rank takes no new work.
    }
    lock.lock();
    has_driver_ = false;
    if (invocation) return invocation;
  }
  if (done) {
    lock.unlock();
    complete(std::move(done));
    lock.lock();
  }
  changed_.wait_for(lock, 5s, [this] { return is_shut_down_ || !queue_.empty(); });
  return take();
}

bool ThreadPool::run(const InvocationPtr& invocation) const try {
  const DeferredRelease release;
  if (invocation->is_cancelled && invocation->kind == Invocation::Kind::call) {
    invocation->outcome.failure.emplace(Code::cancelled, "the task was cancelled");
    return true;
  }
  const Pickle pickle = std::move(invocation->pickle);
  Call::thread_acts_for = invocation->actor.id;
  const nb::object result = call_in_python(
      run_, nb::make_tuple(invocation, static_cast<int>(invocation->kind), invocation->instance,
                           invocation->method, invocation->asker >= 0, pickle.stream_for_python(),
                           pickle.buffers_for_python()));
  if (!result.is_none()) invocation->set_outcome(result);
  return !result.is_none();
} catch (const std::exception& error) {
  invocation->outcome.failure.emplace(Code::failed, error.what());
  return true;
}

void ThreadPool::work() {
  const PyGILState_STATE outside = PyGILState_Ensure();
  InvocationPtr invocation;
  for (bool has_run = false;; has_run = true) {
    {
      const WithoutGil released;
      invocation = next(std::move(invocation), has_run);
    }
    if (!invocation) break;
    if (!run(invocation)) invocation = nullptr;
  }
  {
    const DeferredRelease release;
  }
  PyGILState_Release(outside);
  const std::scoped_lock lock(mutex_);
  --threads_;
  changed_.notify_all();
}

}  // namespace rondo::python
