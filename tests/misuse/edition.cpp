// edition_N tell|ask|collectives: rank 0 sends rank 1 things that the two editions define
// differently. Each has the same size in both, so only its definition tells them apart.
#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/rank.hpp>
#include <rondo/runtime/run.hpp>

#include <cstdio>
#include <string>

#if EDITION == 1
using Amount = int;
using Span = std::chrono::milliseconds;
struct Transfer {
  int from;
  int to;
};
enum class Verb { read, erase };
enum Status { found = 200, missing = 404 };
#else
using Amount = float;
using Span = std::chrono::seconds;
struct Transfer {
  int to;
  int from;
};
enum class Verb { erase, read };
enum Status { found = 200, missing = 410 };
#endif

struct Order {
  int item;
  Amount amount;
};
struct Lease {
  std::array<Span, 2> spans;
};
struct Command {
  Verb verb;
};
struct Answer {
  Status status;
};
struct Same {
  int number;
};

struct Shop {
  static void handle(Order /*order*/) { std::puts("served"); }
  template <class Other>
  static void handle(Other /*other*/) {}
};

namespace {

void tell_of(const rondo::Result<>& result) {
  if (result) return;
  std::printf("%s: %s\n", to_string(result.error().code()), result.error().what());
}

template <class T>
rondo::Task<> broadcast_and_send(rondo::Communicator world) {
  const rondo::Communicator first = co_await world.duplicate();
  const rondo::Communicator second = co_await world.duplicate();
  T value{};
  const rondo::Result<> spread = co_await rondo::attempt(first.broadcast(rondo::one(value), 0));
  if (world.rank() == 0) {
    co_await second.send(rondo::one(value), 1);
    co_return;
  }
  const auto came = co_await rondo::attempt(second.receive(rondo::one(value), 0));
  tell_of(spread);
  if (!came) tell_of({std::in_place_type<rondo::Error>, came.error()});
}

template <class... T>
rondo::Task<> try_each(rondo::Rank& rank, const std::string& verb) {
  if (verb == "collectives") {
    const rondo::Communicator world = co_await rondo::Communicator::world(rank);
    for (const auto call : {broadcast_and_send<T>...}) co_await call(world);
    co_return co_await world.barrier();
  }
  if (rank.id() == 1) {
    static_cast<void>(co_await rank.spawn<Shop>(rondo::ActorOptions{.name = "shop"}).stopped());
    co_return;
  }
  const auto shop = co_await rank.lookup<Shop>(1, "shop");
  if (verb == "tell") co_await shop.tell(Order{1, 2});
  if (verb == "ask") {
    const auto answers = co_await rondo::when_all(rondo::attempt(shop.ask(T{}))...);
    std::apply([](const auto&... answer) { (tell_of(answer), ...); }, answers);
  }
  co_await shop.stop();
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::string verb = argv[1];
  return rondo::run([&](rondo::Rank& rank) {
    return try_each<Order, Transfer, Lease, Command, Answer, Same>(rank, verb);
  });
}
