#include <rondo/runtime/async_run.hpp>
#include <rondo/runtime/detail/driver.hpp>

#include <asio/strand.hpp>

namespace rondo::detail {

void start_hosted(const asio::any_io_executor& executor, App app, const Options& options,
                  std::function<void(std::exception_ptr)> done) {
  std::shared_ptr<Driver> driver;
  try {
    driver = std::make_shared<Driver>(asio::make_strand(executor), settle(options),
                                      Driver::Manners::guest);
  } catch (...) {
    return done(std::current_exception());
  }
  driver->start(std::move(app), std::move(done));
}

}  // namespace rondo::detail
