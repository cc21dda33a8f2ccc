#pragma once
#include "job.hpp"

namespace rondo::python {

/// A task under way. Its failure is kept as a value, as one that was started ahead may never be
/// wanted.
template <class T>
class Started {
 public:
  Started(Job& job, Task<T> task) {
    call_->drives = false;
    job.start(call_, keep(std::move(task), outcome_));
  }

  const T& get() const {
    call_->wait_for(forever);
    call_->result();
    return outcome_->value().value();
  }
  void cancel() const { call_->cancel(); }

 private:
  using Outcome = std::optional<Result<T>>;

  static Task<> keep(Task<T> task, std::shared_ptr<Outcome> outcome) {
    outcome->emplace(co_await attempt(std::move(task)));
  }

  std::shared_ptr<Call> call_ = std::make_shared<Call>();
  std::shared_ptr<Outcome> outcome_ = std::make_shared<Outcome>();
};

}  // namespace rondo::python
