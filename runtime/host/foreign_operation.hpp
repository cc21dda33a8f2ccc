#pragma once
#include <rondo/runtime/task/executor.hpp>
#include <rondo/runtime/task/wait.hpp>

#include <atomic>

namespace rondo::detail {

class Driver;

/// The current rank's executor. Throws `Code::invalid_argument` if it has none to share.
Executor& shared_executor();

/// A host's operation in flight on that executor. Its handler and the task that waits share it.
class ForeignOperation {
 public:
  /// The handler's hold on the operation. It keeps the rank from being unwound while Asio may still
  /// use the task's memory, and tells the task if the handler is destroyed without being called.
  class Claim {
   public:
    explicit Claim(std::shared_ptr<ForeignOperation> operation);
    Claim(Claim&& other) noexcept = default;
    ~Claim();
    /// Call it on the rank's executor.
    void finish();

   private:
    std::shared_ptr<Driver> driver_;
    std::shared_ptr<ForeignOperation> operation_;
  };

  virtual ~ForeignOperation() = default;
  Task<> finished();

 private:
  class Pending;
  enum class Stage : std::uint8_t { pending, finished, dropped };

  virtual void cancel() = 0;
  void reach(Stage stage);

  WaitQueue done_;
  Stage stage_ = Stage::pending;
  std::atomic<bool> handler_gone_ = false;  // Then `cancel` leads to freed memory.
};

}  // namespace rondo::detail
