#pragma once
#include <rondo/runtime/task/wait.hpp>

#include <exception>
#include <functional>
#include <optional>
#include <string>

namespace rondo::detail {

/// Owns fibers until they end. The first to fail cancels the rest, and `join` rethrows its failure.
/// Every combinator, and every owner of background work, is built on it.
class Scope {
 public:
  Scope() = default;
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  virtual ~Scope();

  /// Runs `task` up to its first wait. It works for the same actor as the caller.
  void spawn(Task<> task, std::string name = {});
  /// The same for a task that works for `actor`, or for none, whoever the caller is.
  void spawn_for(Actor* actor, Task<> task, std::string name);

  /// Cancels every child, present and future. Their cancellations are then no failure.
  void cancel();
  bool cancelled() const noexcept { return cancelled_; }
  /// Whether some child ended early because it was cancelled.
  bool interrupted() const noexcept { return interrupted_; }
  bool empty() const noexcept { return children_.empty(); }
  /// What the children wait for, in one line.
  std::string describe_waits() const;

  enum class Cancellation : std::uint8_t { passes, is_held_back };
  /// Waits until no child is left, even if the caller is cancelled meanwhile.
  Task<> join(Cancellation cancellation = Cancellation::passes);

  /// Whether a timer will cancel it, so that its children cannot wait for ever.
  bool has_deadline = false;

 protected:
  virtual void child_failed(const std::exception_ptr& failure);

 private:
  struct InScope;
  class Child;
  class Join;

  void start(Task<> task, std::string name, Actor* actor, const Fiber* parent);

  List<Child, InScope> children_;
  WaitQueue emptied_;
  const Fiber* joiner_ = nullptr;  // Reports name the children after it.
  std::exception_ptr failure_;
  std::optional<Loop::Unwinding> unwinding_;  // From a cancellation until its owner goes on.
  bool cancelled_ = false;
  bool interrupted_ = false;
  int spawned_ = 0;
};

/// A scope for an owner that is not waiting for it: each failure is reported at once, and the other
/// tasks go on.
class TaskSet final : public Scope {
 public:
  using Report = std::function<void(const std::exception_ptr&)>;
  explicit TaskSet(Report report) : report_(std::move(report)) {}

  /// Cancels every task and waits for them. It does not throw, even if the caller is cancelled.
  Task<> dismiss();

 private:
  void child_failed(const std::exception_ptr& failure) override { report_(failure); }
  Report report_;
};

}  // namespace rondo::detail
