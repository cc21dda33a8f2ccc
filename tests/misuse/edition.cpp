// edition_N tell|ask: rank 0 sends rank 1 an Order, which the two editions define differently. Both
// have the same size, so only their fields tell them apart.
#include <rondo/runtime/rank.hpp>
#include <rondo/runtime/run.hpp>

#include <cstdio>
#include <string>

struct Order {
  int item;
#if EDITION == 1
  int amount;
#else
  float amount;
#endif
};

struct Shop {
  static void handle(Order /*order*/) { std::puts("served"); }
};

namespace {

rondo::Task<> app(rondo::Rank& rank, bool asks) {
  if (rank.id() == 1) {
    static_cast<void>(co_await rank.spawn<Shop>(rondo::ActorOptions{.name = "shop"}).stopped());
    co_return;
  }
  const auto shop = co_await rank.lookup<Shop>(1, "shop");
  if (asks) {
    const rondo::Result<> answer = co_await rondo::attempt(shop.ask(Order{1, 2}));
    if (!answer && answer.error().code() == rondo::Code::mismatch) std::puts(answer.error().what());
  } else {
    co_await shop.tell(Order{1, 2});
  }
  co_await shop.stop();
}

}  // namespace

int main(int argc, char** argv) {
  const bool asks = argc > 1 && argv[1] == std::string("ask");
  return rondo::run([asks](rondo::Rank& rank) { return app(rank, asks); });
}
