// usage: caf_actors ask|tell|idle THREADS BURST
// Senders are event-based actors, which is CAF's fastest way. CAF's mailboxes have no bound, so a
// teller waits for the counter after each BURST of messages, as rondo's does for room.
#include <caf/all.hpp>

#include <cstdint>
#include <future>
#include <string>

#include "actor_timing.hpp"

namespace {

using Self = caf::event_based_actor;

struct Total {
  std::int64_t value = 0;
};

caf::behavior counter(caf::stateful_actor<Total>* self) {
  return {[self](std::int64_t amount) { return self->state.value += amount; },
          [self](std::int32_t amount) { self->state.value += amount; }};
}

/// Tells `burst - 1` and asks one, until the counter has reached `goal`.
struct Sender {
  void operator()(std::int64_t total) const {
    if (total >= goal) return done->set_value(total);
    for (int i = 1; i < burst; ++i) self->send(target, std::int32_t{1});
    self->request(target, caf::infinite, std::int64_t{1}).then(*this);
  }

  Self* self;
  caf::actor target;
  int burst;
  std::int64_t goal;
  std::shared_ptr<std::promise<std::int64_t>> done;
};

bool time_messages(caf::actor_system& system, int count, int burst) {
  bench::Batches batches;
  while (batches.more()) {
    const caf::actor target = system.spawn(counter);
    const auto done = std::make_shared<std::promise<std::int64_t>>();
    std::future<std::int64_t> total = done->get_future();
    batches.start();
    system.spawn([=](Self* self) { Sender{self, target, burst, count, done}(0); });
    if (total.get() != count) return false;
    batches.stop();
  }
  bench::report(batches.median_ns_each(count));
  return true;
}

bool weigh_idle(caf::actor_system& system) {
  std::vector<caf::actor> actors(bench::kIdleActors);
  const caf::scoped_actor main(system);
  const double before = bench::heap_in_use();
  std::int64_t answered = 0;
  for (caf::actor& actor : actors) main->send(actor = system.spawn(counter), std::int64_t{1});
  for (int i = 0; i < bench::kIdleActors; ++i)
    main->receive([&](std::int64_t one) { answered += one; });
  bench::report((bench::heap_in_use() - before) / bench::kIdleActors - sizeof(Total));
  return answered == bench::kIdleActors;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const std::string mode = argv[1];
  caf::actor_system_config config;
  config.set("scheduler.max-threads", std::stoi(argv[2]));
  caf::actor_system system(config);
  const bool right = mode == "ask"    ? time_messages(system, bench::kAsks, 1)
                     : mode == "tell" ? time_messages(system, bench::kTells, std::stoi(argv[3]))
                                      : weigh_idle(system);
  return right ? 0 : 1;
}
