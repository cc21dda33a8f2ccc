#include <rondo/runtime/async_run.hpp>
#include <rondo/runtime/detail/driver.hpp>

#include <asio/strand.hpp>

namespace rondo::detail {

void start_hosted(const asio::any_io_executor& executor, App app, const Options& options,
                  asio::cancellation_slot slot, std::function<void(std::exception_ptr)> done) {
  std::shared_ptr<Driver> driver;
  try {
    driver = std::make_shared<Driver>(asio::make_strand(executor), settle(options),
                                      Driver::Manners::guest);
  } catch (...) {
    return done(std::current_exception());
  }
  if (slot.is_connected()) {
    slot.assign([inbox = driver->inbox()](asio::cancellation_type type) {
      if ((type & asio::cancellation_type::terminal) == asio::cancellation_type::none) return;
      inbox->post([] {
        Engine& engine = Loop::current().engine();
        if (engine.ending()) return;
        engine.fail(std::make_exception_ptr(
            Error(Code::cancelled, "the rank was cancelled by its host", {engine.id})));
      });
    });
  }
  driver->start(std::move(app), std::move(done));
}

}  // namespace rondo::detail
