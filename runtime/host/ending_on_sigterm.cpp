#include <rondo/runtime/host/ending_on_sigterm.hpp>

namespace rondo::detail {

/// It may end on any thread, and after the rank.
class EndingOnSigterm::Delay final : public Termination {
 public:
  Delay(std::shared_ptr<EndingOnSigterm> owner, std::unique_ptr<Termination> signal)
      : owner_(std::move(owner)), signal_(std::move(signal)) {
    ++owner_->delays_;
  }
  Delay(const Delay&) = delete;
  ~Delay() override {
    signal_->is_honoured = is_honoured;
    if (!is_honoured && --owner_->delays_ == 0 && is_requested()) owner_->consider();
  }
  bool is_requested() const noexcept override { return signal_->is_requested(); }

 private:
  std::shared_ptr<EndingOnSigterm> owner_;
  std::unique_ptr<Termination> signal_;
};

void EndingOnSigterm::listen(Executor& executor, const Host::OnSigterm& action) {
  if (signal_) return;
  signal_ = DeferredSigterm::make();
  if (!signal_) return;
  action_ = action;
  bell_ = signal_->bell();
  watch_ = executor.watch(bell_.get());
  watch_->wait(Executor::Event::readable,
               Callback::to<&EndingOnSigterm::consider>(shared_from_this()));
}

std::unique_ptr<Termination> EndingOnSigterm::put_off() {
  std::unique_ptr<Termination> signal = DeferredSigterm::make();
  return signal ? std::make_unique<Delay>(shared_from_this(), std::move(signal)) : nullptr;
}

void EndingOnSigterm::consider() {
  calls_->post([self = shared_from_this()] {
    const bool is_due = self->signal_ && self->signal_->is_requested() && self->delays_ == 0;
    if (is_due && self->action_) std::exchange(self->action_, nullptr)(*self->signal_);
  });
}

void EndingOnSigterm::close() {
  watch_.reset();
  bell_ = {};
  signal_.reset();
}

}  // namespace rondo::detail
