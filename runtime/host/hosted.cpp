#include <rondo/runtime/host/driver.hpp>
#include <rondo/runtime/host/hosted.hpp>

namespace rondo::detail {

void start_hosted(std::unique_ptr<Executor> executor, App app, const Options& options,
                  const std::function<void(std::function<void()>)>& connect,
                  std::function<void(std::exception_ptr)> done) {
  std::shared_ptr<Driver> driver;
  try {
    driver =
        std::make_shared<Driver>(std::move(executor), settle(options), Driver::PollPolicy::never);
  } catch (...) {
    return done(std::current_exception());
  }
  connect([call_queue = driver->call_queue()] {
    call_queue->post([] {
      Engine& engine = Loop::current().engine();
      if (engine.is_ending) return;
      engine.fail(Error(Code::cancelled, "the rank was cancelled by its host", {engine.id}));
    });
  });
  driver->start(std::move(app), std::move(done));
}

}  // namespace rondo::detail
