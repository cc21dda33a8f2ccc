#include <rondo/runtime/asio.hpp>
#include <rondo/runtime/detail/engine.hpp>

namespace rondo {
namespace detail {
namespace {

Reactor& shared_reactor() {
  Reactor* reactor = Loop::current().engine().host.shared_reactor();
  if (reactor == nullptr) {
    throw Error(Code::invalid_argument,
                "Asio's operations cannot be awaited in a simulation or in a PolledRank");
  }
  return *reactor;
}

}  // namespace

class AsioOperation::Pending final : public Wait {
 public:
  explicit Pending(AsioOperation& operation)
      : Wait(&operation.done_.list(), OnCancel::stay), operation_(operation) {}
  std::string describe() const override { return "an operation of Asio's"; }

 private:
  void forward_cancellation() override {
    if (!Loop::current().abandoned()) operation_.signal.emit(asio::cancellation_type::terminal);
  }
  AsioOperation& operation_;
};

AsioOperation::AsioOperation() : reactor(shared_reactor()) {}

Task<> AsioOperation::finished() {
  while (!finished_) co_await Pending(*this);
}

void AsioOperation::finish() {
  finished_ = true;
  done_.wake_all();
  reactor.stir();
}

void AsioOperation::raise(const asio::error_code& error) {
  if (error == asio::error::operation_aborted && this_task_is_cancelled()) {
    throw Error(Code::cancelled, "the task was cancelled");
  }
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

asio::any_io_executor executor_of(Rank& /*rank*/) { return detail::shared_reactor().executor(); }

}  // namespace rondo
