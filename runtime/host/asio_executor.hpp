#pragma once
#include <rondo/runtime/task/executor.hpp>

#include <asio/any_io_executor.hpp>
#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>
#include <asio/version.hpp>

#include <optional>

// executor.hpp, on whichever Asio includes this: the host's, or in rondo's libraries a copy whose
// namespace is renamed. The template's arguments keep those apart when they meet in one program.

namespace rondo::detail {

template <class Native = asio::any_io_executor, int kVersion = ASIO_VERSION>
class AsioExecutor final : public Executor {
 public:
  explicit AsioExecutor(const Native& native) : native(native), alarm_(native) {}

  void post(Callback callback) override { asio::post(native, std::move(callback)); }
  void set_alarm(Moment moment, Callback callback) override {
    alarm_.expires_at(moment);
    alarm_.async_wait([callback = std::move(callback)](asio::error_code cancelled) {
      if (!cancelled) callback();
    });
  }
  void cancel_alarm() override { alarm_.cancel(); }
  std::unique_ptr<Watch> watch(int descriptor) override {
    return std::make_unique<AsioWatch>(native, descriptor);
  }

  const Native native;

 private:
  class AsioWatch final : public Watch {
   public:
    AsioWatch(const Native& native, int descriptor) : stream_(native, descriptor) {}
    ~AsioWatch() override { stream_.release(); }

    void wait(Event event, Callback callback) override {
      stream_.async_wait(event == Event::readable ? stream_.wait_read : stream_.wait_write,
                         [callback = std::move(callback)](asio::error_code) { callback(); });
    }

   private:
    asio::posix::basic_stream_descriptor<Native> stream_;
  };

  asio::steady_timer::rebind_executor<Native>::other alarm_;
};

template <class Native = asio::any_io_executor, int kVersion = ASIO_VERSION>
class AsioContext final : public IoContext {
 public:
  static std::unique_ptr<IoContext> make() { return std::make_unique<AsioContext>(); }

  std::unique_ptr<Executor> make_executor() override {
    return std::make_unique<AsioExecutor<Native>>(io_.get_executor());
  }
  void on_signal(int signal, std::function<void()> action) override {
    signals_.emplace(io_, signal);
    await_signal(std::move(action));
  }

  void run() override { io_.run(); }
  bool run_one() override { return io_.run_one() > 0; }
  bool run_one_until(Executor::Moment deadline) override { return io_.run_one_until(deadline) > 0; }
  bool poll_one() override { return io_.poll_one() > 0; }
  void interrupt() override {
    asio::post(io_, [] {});
  }
  void stop() override { io_.stop(); }
  bool stopped() const override { return io_.stopped(); }
  void restart() override { io_.restart(); }

 private:
  void await_signal(std::function<void()> action) {
    signals_->async_wait([this, action](asio::error_code cancelled, int /*signal*/) {
      if (cancelled) return;
      action();
      await_signal(action);
    });
  }

  asio::io_context io_{1};
  std::optional<asio::basic_signal_set<Native>> signals_;
};

}  // namespace rondo::detail
