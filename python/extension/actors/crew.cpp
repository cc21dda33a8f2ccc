#include "crew.hpp"

#include <rondo/runtime/actor/actors.hpp>

#include <fmt/core.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>

#include "../call.hpp"
#include "../errors.hpp"
#include "../graph_arrays.hpp"
#include "../without_gil.hpp"

namespace rondo::python {
namespace {

using namespace std::chrono_literals;

/// Beyond so many threads, one is added only if all are stuck.
constexpr int kManyThreads = 64;

class ErrandWait final : public detail::Wait {
 public:
  ErrandWait(Errand& errand, OnCancel on_cancel)
      : Wait(&errand.ended.list(), on_cancel), errand_(errand) {}
  std::string describe() const override {
    return fmt::format("its method {} to return", errand_.method);
  }
  std::vector<const detail::Fiber*> blockers() const override {
    const detail::Actor* actor =
        errand_.blocker != 0 ? detail::Actors::current().find(errand_.blocker) : nullptr;
    if (actor == nullptr) return {};
    return {actor};
  }

 private:
  const Errand& errand_;
};

void mark_done(Errand& errand) {
  errand.is_done = true;
  errand.ended.wake_all();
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

void Errand::set_outcome(nb::handle result) {
  outcome = {Parcel::of(nb::bytes(result[1]), result[2], asker == actor.rank),
             from_python(result[0])};
}

Crew::Crew(const BackgroundRank& rank, nb::handle run)
    : run_(run), handle_(rank.handle()), rank_(&rank) {}

void Crew::give(ErrandPtr errand) {
  const std::scoped_lock lock(mutex_);
  queue_.push_back(std::move(errand));
  arrived_.wake_all();
  summon();
}

Task<> Crew::perform(ErrandPtr errand) {
  using OnCancel = detail::Wait::OnCancel;
  give(errand);
  std::exception_ptr cancellation;
  try {
    while (!errand->is_done) co_await ErrandWait(*errand, OnCancel::fail);
    co_return;
  } catch (const Error&) {
    cancellation = std::current_exception();
  }
  errand->is_cancelled = true;
  if (errand->blocking_call != nullptr) errand->blocking_call->cancel();
  if (!errand->is_done) {
    give(ErrandPtr(new Errand{.kind = Errand::Kind::cancel, .instance = errand->instance}));
    detail::TimerFor patience([&ended = errand->ended] { ended.wake_all(); });
    patience.arm_in(1s);
    co_await ErrandWait(*errand, OnCancel::stay);
  }
  if (!errand->is_done || errand->outcome.failure) std::rethrow_exception(cancellation);
}

void Crew::conclude(ErrandPtr errand) const {
  calls_of(handle_).post([errand = std::move(errand)] { mark_done(*errand); });
}

void Crew::stop_driving() {
  const std::scoped_lock lock(mutex_);
  rank_ = nullptr;
}

void Crew::dismiss() {
  std::unique_lock lock(mutex_);
  is_dismissed_ = true;
  changed_.notify_all();
  changed_.wait(lock, [this] { return threads_ == running_; });
}

void Crew::summon() {
  if (queue_.size() <= (is_trading_ ? 1U : 0U)) return;
  if (threads_ == 0) add_thread();
  changed_.notify_one();
  if (!stall_.armed()) stall_.arm_in(1ms);
}

void Crew::add_thread() {
  std::thread([self = shared_from_this()] { self->work(); }).detach();
  ++threads_;
}

void Crew::look_for_stall() try {
  const std::scoped_lock lock(mutex_);
  const int taken = std::exchange(taken_, 0);
  if (queue_.empty() || is_dismissed_) return;
  const bool are_few = threads_ < kManyThreads;
  if (running_ == threads_ && (taken == 0 || (are_few && taken < threads_))) add_thread();
  stall_.arm_in(are_few ? 1ms : 10ms);
} catch (const std::system_error& error) {
  detail::Loop::current().engine().fail(
      Error(Code::system, fmt::format("cannot start a thread for an actor: {}", error.what())));
}

ErrandPtr Crew::take() {
  if (queue_.empty()) return nullptr;
  ErrandPtr errand = std::move(queue_.front());
  queue_.pop_front();
  ++taken_;
  ++running_;
  return errand;
}

Task<ErrandPtr> Crew::trade(ErrandPtr done) {
  if (done) mark_done(*done);
  is_trading_ = true;
  co_await detail::Yield(detail::Wait::OnCancel::stay);  // The answer goes first.
  std::unique_lock lock(mutex_);
  if (queue_.empty() && !detail::this_task_is_cancelled()) {
    lock.unlock();
    detail::TimerFor patience([this] { arrived_.wake_all(); });
    patience.arm_in(10ms);
    co_await arrived_.wait("", detail::Wait::OnCancel::stay);
    lock.lock();
  }
  is_trading_ = false;
  ErrandPtr errand = take();
  summon();
  co_return errand;
}

ErrandPtr Crew::next(ErrandPtr done, bool has_run) {
  std::unique_lock lock(mutex_);
  running_ -= has_run ? 1 : 0;
  if (has_run && rank_ != nullptr && !has_driver_) {
    has_driver_ = true;
    Pending<ErrandPtr> trading = rank_->defer(trade(done));
    lock.unlock();
    ErrandPtr errand;
    try {
      errand = trading.get();
      done = nullptr;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): an ending rank takes no new work.
    }
    lock.lock();
    has_driver_ = false;
    if (errand) return errand;
  }
  if (done) {
    lock.unlock();
    conclude(std::move(done));
    lock.lock();
  }
  changed_.wait_for(lock, 5s, [this] { return is_dismissed_ || !queue_.empty(); });
  return take();
}

bool Crew::run(const ErrandPtr& errand) const try {
  const Returned returned;
  if (errand->is_cancelled && errand->kind == Errand::Kind::call) {
    errand->outcome.failure.emplace(Code::cancelled, "the task was cancelled");
    return true;
  }
  const Parcel parcel = std::move(errand->parcel);
  Call::thread_acts_for = errand->actor.id;
  const nb::object result =
      call_in_python(run_, nb::make_tuple(errand, static_cast<int>(errand->kind), errand->instance,
                                          errand->method, errand->asker >= 0,
                                          parcel.pickle_for_python(), parcel.buffers_for_python()));
  if (!result.is_none()) errand->set_outcome(result);
  return !result.is_none();
} catch (const std::exception& error) {
  errand->outcome.failure.emplace(Code::failed, error.what());
  return true;
}

void Crew::work() {
  const PyGILState_STATE outside = PyGILState_Ensure();
  ErrandPtr errand;
  for (bool has_run = false;; has_run = true) {
    {
      const WithoutGil released;
      errand = next(std::move(errand), has_run);
    }
    if (!errand) break;
    if (!run(errand)) errand = nullptr;
  }
  {
    const Returned returned;
  }
  PyGILState_Release(outside);
  const std::scoped_lock lock(mutex_);
  --threads_;
  changed_.notify_all();
}

}  // namespace rondo::python
