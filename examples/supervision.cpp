// A parent restarts a failing child, up to a limit, and a watcher hears how it ended.
#include <rondo/runtime/runtime.hpp>

#include <fmt/format.h>

#include <stdexcept>

struct Divide {
  int by;
};

struct Divider {
  int value;

  void on_start() const { fmt::print("the divider starts with {}\n", value); }
  int handle(Divide divide) {
    if (divide.by == 0) throw std::domain_error("division by zero");
    return value /= divide.by;
  }
};

struct Office {
  rondo::ActorRef<Divider> divider;

  void on_start() {
    const rondo::ActorOptions twice{.on_failure = rondo::OnFailure::restart, .max_restarts = 2};
    divider = rondo::spawn_child<Divider>(twice, 100);
  }
  rondo::ActorRef<Divider> handle(rondo::Unit /*which*/) const { return divider; }
};

rondo::Task<> app(rondo::Rank& rank) {
  // When its child fails once too often, the office stops, and the rank carries on.
  const auto office = rank.spawn<Office>(rondo::ActorOptions{.on_failure = rondo::OnFailure::stop});
  const auto divider = co_await office.ask(rondo::Unit{});

  for (const int by : {5, 0, 4, 0, 0}) {
    rondo::Result<int> answer = co_await rondo::attempt(divider.ask(Divide{by}));
    if (answer) {
      fmt::print("divided by {}: {}\n", by, answer.value());
    } else {
      fmt::print("failed: {}\n", answer.error().what());
    }
  }
  const rondo::Result<> end = co_await office.stopped();
  fmt::print("the office has stopped: {}\n", end.error().what());
}

int main() { return rondo::run(app); }
