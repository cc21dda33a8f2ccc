// A parent restarts a failing child, up to a limit, and a watcher hears how it ended.
#include <rondo/runtime/runtime.hpp>

#include <fmt/format.h>

#include <stdexcept>
#include <string>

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
    divider = rondo::spawn_child<Divider>(
        {.on_failure = rondo::OnFailure::restart, .max_restarts = 2}, 100);
  }
  rondo::ActorRef<Divider> handle(rondo::Unit /*which*/) const { return divider; }
};

struct Audit {
  rondo::ActorRef<Divider> divider;
};

struct Auditor {
  rondo::Reply<std::string> asker;

  void handle(Audit audit, rondo::Reply<std::string> reply) {
    asker = std::move(reply);  // To be answered later.
    rondo::watch(this, audit.divider);
  }
  void handle(const rondo::Stopped<Divider>& news) {
    asker.send(news.error ? news.error->what() : "it stopped in good order");
  }
};

rondo::Task<> app(rondo::Rank& rank) {
  // When its child fails once too often, the office stops, and the rank carries on.
  const auto office = rank.spawn<Office>({.on_failure = rondo::OnFailure::stop});
  const auto divider = co_await office.ask(rondo::Unit{});

  for (const int by : {5, 0, 4, 0, 0}) {
    const rondo::Result<int> answer = co_await rondo::attempt(divider.ask(Divide{by}));
    if (answer) {
      fmt::print("divided by {}: {}\n", by, *answer);
    } else {
      fmt::print("failed: {}\n", answer.error().what());
    }
  }
  const rondo::Result<> end = co_await office.stopped();
  fmt::print("the office has stopped: {}\n", end.error().what());
  const std::string verdict = co_await rank.spawn<Auditor>().ask(Audit{divider});
  fmt::print("the auditor says: {}\n", verdict);
}

int main() { return rondo::run(app); }
