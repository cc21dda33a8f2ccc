#include <rondo/runtime/detail/driver.hpp>
#include <rondo/runtime/detail/hosted.hpp>

namespace rondo::detail {

void start_hosted(std::unique_ptr<Executor> executor, App app, const Options& options,
                  const std::function<void(std::function<void()>)>& connect,
                  std::function<void(std::exception_ptr)> done) {
  std::shared_ptr<Driver> driver;
  try {
    driver = std::make_shared<Driver>(std::move(executor), settle(options), Driver::Manners::guest);
  } catch (...) {
    return done(std::current_exception());
  }
  connect([inbox = driver->inbox()] {
    inbox->post([] {
      Engine& engine = Loop::current().engine();
      if (engine.ending()) return;
      engine.fail(std::make_exception_ptr(
          Error(Code::cancelled, "the rank was cancelled by its host", {engine.id})));
    });
  });
  driver->start(std::move(app), std::move(done));
}

}  // namespace rondo::detail
