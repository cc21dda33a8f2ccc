#pragma once
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>

// All that the compiled runtime sees of Asio's event loop. No type of Asio's crosses this line, so
// a host may have any version of it. asio_executor.hpp has the other side.

namespace rondo::detail {

/// A function to call later, whose object lives until then. Making one does not allocate.
struct Callback {
  template <auto kMethod, class T>
  static Callback to(std::shared_ptr<T> object) noexcept {
    return {std::move(object), [](void* self) { (static_cast<T*>(self)->*kMethod)(); }};
  }
  void operator()() const { function(object.get()); }

  std::shared_ptr<void> object;
  void (*function)(void*);
};

/// Makes callbacks, one at a time. Each that is pending keeps its loop running.
class Executor {
 public:
  using Moment = std::chrono::steady_clock::time_point;
  enum class Event : std::uint8_t { readable, writable };

  /// Watches a descriptor, which stays its owner's. Destruction ends the waits, with a call.
  class Watch {
   public:
    virtual ~Watch() = default;
    virtual void wait(Event event, Callback callback) = 0;
  };

  virtual ~Executor() = default;
  /// Safe on any thread.
  virtual void post(Callback callback) = 0;
  /// There is one alarm. One that is replaced or cancelled makes no call.
  virtual void set_alarm(Moment moment, Callback callback) = 0;
  virtual void cancel_alarm() = 0;
  virtual std::unique_ptr<Watch> watch(int descriptor) = 0;
};

/// The loop of a rank that has no host's loop to run on. The calls are those of `asio::io_context`.
class IoContext {
 public:
  using Maker = std::unique_ptr<IoContext> (*)();

  /// One of rondo's private copy of Asio.
  static std::unique_ptr<IoContext> make_private();
  /// The same, unless the program puts operations of its own on ranks, which need its own Asio.
  static std::unique_ptr<IoContext> make();
  /// For as long as it lives, `make` uses `maker`.
  class Offer {
   public:
    explicit Offer(Maker maker);
    Offer(const Offer&) = delete;
    Offer& operator=(const Offer&) = delete;
    ~Offer();

   private:
    Maker maker_;
  };

  virtual ~IoContext() = default;
  virtual std::unique_ptr<Executor> make_executor() = 0;
  /// Calls `action` at each such signal, for as long as the context lives. Call it at most once.
  virtual void on_signal(int signal, std::function<void()> action) = 0;

  virtual void run() = 0;
  virtual bool run_one() = 0;
  virtual bool run_one_until(Executor::Moment deadline) = 0;
  virtual bool poll_one() = 0;
  /// Has a `run_one` return. Safe on any thread, and so is `stop`.
  virtual void interrupt() = 0;
  virtual void stop() = 0;
  virtual bool stopped() const = 0;
  virtual void restart() = 0;
};

}  // namespace rondo::detail
