#include <rondo/runtime/asio.hpp>
#include <rondo/runtime/detail/driver.hpp>

namespace rondo {
namespace detail {
namespace {

Driver& shared_driver() {
  Reactor* reactor = Loop::current().engine().host.shared_reactor();
  if (reactor == nullptr) {
    throw Error(Code::invalid_argument,
                "Asio's operations cannot be awaited in a simulation or in a PolledRank");
  }
  return static_cast<Driver&>(*reactor);
}

void throw_if_cancelled() {
  if (this_task_is_cancelled()) throw Error(Code::cancelled, "the task was cancelled");
}

}  // namespace

class AsioOperation::Pending final : public Wait {
 public:
  explicit Pending(AsioOperation& operation)
      : Wait(&operation.done_.list(), OnCancel::stay), operation_(operation) {}
  std::string describe() const override { return "an operation of Asio's"; }

 private:
  void forward_cancellation() override {
    if (!operation_.handler_gone_) operation_.signal.emit(asio::cancellation_type::terminal);
  }
  AsioOperation& operation_;
};

AsioOperation::Claim::Claim(std::shared_ptr<AsioOperation> operation)
    : driver_(shared_driver().shared_from_this()), operation_(std::move(operation)) {}

AsioOperation::Claim::~Claim() {
  if (!operation_) return;
  operation_->handler_gone_ = true;
  // Whoever destroys a handler may do so on any thread.
  driver_->inbox()->post([lost = operation_] { lost->reach(Stage::dropped); });
}

void AsioOperation::Claim::finish() {
  std::exchange(operation_, nullptr)->reach(Stage::finished);
  std::exchange(driver_, nullptr)->stir();
}

AsioOperation::AsioOperation() : executor(shared_driver().executor()) { throw_if_cancelled(); }

Task<> AsioOperation::finished() {
  while (stage_ == Stage::pending) co_await Pending(*this);
  if (stage_ == Stage::finished) co_return;
  throw_if_cancelled();
  throw Error(Code::stopped, "an operation of Asio's was destroyed before it had completed");
}

void AsioOperation::reach(Stage stage) {
  stage_ = stage;
  done_.wake_all();
}

void AsioOperation::raise(const asio::error_code& error) {
  if (error == asio::error::operation_aborted) throw_if_cancelled();
  if (error) throw std::system_error(error);
}

void AsioOperation::raise(const std::exception_ptr& failure) {
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const std::system_error& error) {
    if (error.code() == asio::error::operation_aborted) raise(error.code());
    throw;
  }
}

}  // namespace detail

asio::any_io_executor executor_of(Rank& /*rank*/) { return detail::shared_driver().executor(); }

}  // namespace rondo
