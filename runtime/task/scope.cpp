#include <rondo/runtime/result.hpp>
#include <rondo/runtime/task/scope.hpp>

#include <fmt/core.h>

namespace rondo::detail {

class Scope::Child final : public Fiber, public Listed<InScope>, public Pooled {
 public:
  Child(Scope& scope, std::string name) : scope_(scope), name_(std::move(name)) {}

  std::string name() const override {
    const std::string own = name_.empty() ? fmt::format("task {}", number) : name_;
    const Fiber* owner = scope_.joiner_;
    return owner == nullptr || !nested ? own : fmt::format("{} > {}", owner->name(), own);
  }

  int number = 0;
  bool nested = false;

 private:
  void finished(std::exception_ptr failure) override {
    Scope& scope = scope_;
    const bool interrupted = failure && cancelled() && is_cancellation(failure);
    delete this;
    if (interrupted) {
      scope.interrupted_ = true;
    } else if (failure) {
      scope.child_failed(failure);
    }
    while (scope.empty() && !scope.emptied_.empty()) scope.emptied_.list().front().wake_first();
  }

  Scope& scope_;
  std::string name_;
};

class Scope::Join final : public Wait {
 public:
  Join(Scope& scope, Cancellation cancellation)
      : Wait(&scope.emptied_.list(), OnCancel::stay), scope_(scope), cancellation_(cancellation) {}
  std::string describe() const override { return ""; }  // The children speak for themselves.
  std::string describe_deeply() const override { return scope_.describe_waits(); }
  bool is_for_input() const override {
    for (const Child& child : scope_.children_) {
      if (child.wait() == nullptr || !child.wait()->is_for_input()) return false;
    }
    return true;
  }
  std::vector<const Fiber*> blockers() const override {
    std::vector<const Fiber*> children;
    if (scope_.has_deadline && !scope_.cancelled_) return children;
    for (const Child& child : scope_.children_) children.push_back(&child);
    return children;
  }

 private:
  void forward_cancellation() override {
    if (cancellation_ == Cancellation::passes) scope_.cancel();
  }
  Scope& scope_;
  Cancellation cancellation_;
};

Scope::~Scope() {
  if (!empty()) fatal("a task's owner was destroyed before the task had ended");
}

void Scope::spawn(Task<> task, std::string name) {
  const Fiber* parent = Loop::current().fiber();
  start(std::move(task), std::move(name), parent != nullptr ? parent->actor : nullptr, parent);
}

void Scope::spawn_for(Actor* actor, Task<> task, std::string name) {
  start(std::move(task), std::move(name), actor, nullptr);
}

void Scope::start(Task<> task, std::string name, Actor* actor, const Fiber* parent) {
  if (!task) throw Error(Code::invalid_argument, "this task is empty or has been moved from");
  auto* child = new Child(*this, std::move(name));
  child->number = spawned_++;
  child->nested = parent != nullptr;
  child->actor = actor;
  child->in_handler = parent != nullptr && parent->in_handler;
  child->handling = parent != nullptr ? parent->handling : 0;
  children_.push_back(*child);
  Loop::current().start_now(*child, std::move(task), cancelled_);
}

std::string Scope::describe_waits() const {
  constexpr std::size_t kLongest = 400;
  std::string text;
  for (const Child& child : children_) {
    const std::string what = child.wait() != nullptr ? child.wait()->describe_deeply() : "";
    if (what.empty()) continue;
    if (text.size() > kLongest) return text + " and more";
    text += (text.empty() ? "" : " and ") + what;
  }
  return text;
}

void Scope::cancel() {
  if (std::exchange(cancelled_, true)) return;
  if (!empty()) unwinding_.emplace(Loop::current());
  for (Child& child : children_) child.cancel();
}

void Scope::child_failed(const std::exception_ptr& failure) {
  if (!failure_) failure_ = failure;
  cancel();
}

Task<> Scope::join(Cancellation cancellation) {
  joiner_ = Loop::current().fiber();
  while (!empty()) co_await Join(*this, cancellation);
  joiner_ = nullptr;
  unwinding_.reset();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  if (interrupted_) throw_if_cancelled();
}

Task<> TaskSet::dismiss() {
  cancel();
  try {
    co_await join();
  } catch (const Error& error) {
    if (error.code() != Code::cancelled) throw;
  }
}

}  // namespace rondo::detail
