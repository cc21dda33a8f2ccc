#include <rondo/runtime/host/driver.hpp>
#include <rondo/runtime/host/foreign_operation.hpp>
#include <rondo/runtime/result.hpp>

namespace rondo::detail {
namespace {

Driver& shared_driver() {
  Host& host = Loop::current().engine().host;
  if (!host.shares_executor()) {
    throw Error(Code::invalid_argument,
                "Asio's operations cannot be awaited in a simulation or in a PolledRank");
  }
  return static_cast<Driver&>(host);
}

}  // namespace

Executor& shared_executor() {
  Driver& driver = shared_driver();
  driver.engine().is_open_to_host = true;
  return driver.executor();
}

class ForeignOperation::Pending final : public Wait {
 public:
  explicit Pending(ForeignOperation& operation)
      : Wait(&operation.done_.list(), OnCancel::stay), operation_(operation) {}
  std::string describe() const override { return "an operation of Asio's"; }

 private:
  void forward_cancellation() override {
    if (!operation_.handler_gone_) operation_.cancel();
  }
  ForeignOperation& operation_;
};

ForeignOperation::Claim::Claim(std::shared_ptr<ForeignOperation> operation)
    : driver_(shared_driver().shared_from_this()), operation_(std::move(operation)) {}

ForeignOperation::Claim::~Claim() {
  if (!operation_) return;
  operation_->handler_gone_ = true;
  // Whoever destroys a handler may do so on any thread.
  driver_->call_queue()->post([lost = operation_] { lost->reach(Stage::dropped); });
}

void ForeignOperation::Claim::finish() {
  std::exchange(operation_, nullptr)->reach(Stage::finished);
  std::exchange(driver_, nullptr)->stir();
}

Task<> ForeignOperation::finished() {
  while (stage_ == Stage::pending) co_await Pending(*this);
  if (stage_ == Stage::finished) co_return;
  throw_if_cancelled();
  throw Error(Code::stopped, "an operation of Asio's was destroyed before it had completed");
}

void ForeignOperation::reach(Stage stage) {
  stage_ = stage;
  done_.wake_all();
}

}  // namespace rondo::detail
