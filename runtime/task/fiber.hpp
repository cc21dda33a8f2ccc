#pragma once
#include <rondo/runtime/base/list.hpp>
#include <rondo/runtime/task.hpp>

#include <coroutine>
#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

namespace rondo::detail {

class Actor;
class Loop;
class Wait;
struct InRunQueue;
struct InRank;

/// Puts other names for C++ types into the runtime's messages, for a caller in another language.
class Aliases {
 public:
  virtual std::string apply(std::string_view text) const = 0;

 protected:
  ~Aliases() = default;
};

/// A chain of tasks that await one another: the unit that is scheduled, cancelled and reported.
class Fiber : public Listed<InRunQueue>, public Listed<InRank> {
 public:
  virtual ~Fiber() = default;

  /// Makes the present wait, and every later one, throw `Code::cancelled`.
  void cancel();
  bool cancelled() const noexcept { return cancelled_; }
  bool active() const noexcept { return static_cast<bool>(task_); }
  Wait* wait() const noexcept { return wait_; }
  /// What a report calls this fiber.
  virtual std::string name() const = 0;
  /// What a report says that it waits for. Empty if that is nothing, or of no interest.
  std::string waits_for() const;

  const Aliases* aliases = nullptr;  ///< For `waits_for`.
  Actor* actor = nullptr;            ///< The actor that this fiber works for, if any.
  std::uint16_t handling = 0;  ///< The `MessageType::number` of the handler that it is part of.
  bool in_handler = false;     ///< Whether that actor's mailbox is held up until this fiber ends.

 protected:
  /// Called once the task has ended and its frames are gone. It may destroy the fiber.
  virtual void finished(std::exception_ptr failure) = 0;

 private:
  friend Loop;
  friend Wait;

  static Task<> with_frame(Task<> task);
  void adopt(Task<> task) {
    if (!task.frame_) task = with_frame(std::move(task));
    task_.swap(task);
    resume_point_ = task_.frame_;
    cancelled_ = false;
  }
  void resume();

  bool cancelled_ = false;
  std::uint32_t hurried_at_ = 0;  // The loop's count of steps, when it last went ahead of others.
  Task<> task_;
  std::coroutine_handle<> resume_point_;
  Wait* wait_ = nullptr;
};

}  // namespace rondo::detail
