// A rank on a background thread, for a program with no event loop. Its threads get futures.
#include <rondo/runtime/background_rank.hpp>
#include <rondo/runtime/rank.hpp>

#include <fmt/format.h>

#include <thread>
#include <vector>

struct Deposit {
  int amount;
};
struct Balance {};

struct Account {
  int balance = 0;

  void handle(Deposit deposit) { balance += deposit.amount; }
  int handle(Balance /*question*/) const { return balance; }
};

int main() {
  rondo::BackgroundRank rank;
  const rondo::Handle handle = rank.handle();
  const auto account = handle.submit([](rondo::Rank& self) { return self.spawn<Account>(); }).get();

  std::vector<std::thread> customers(4);
  for (std::thread& customer : customers) {
    customer = std::thread([=] {
      for (int i = 0; i < 100; ++i) handle.tell(account, Deposit{5}).get();
    });
  }
  for (std::thread& customer : customers) customer.join();

  std::future<int> balance = handle.ask(account, Balance{});
  fmt::print("the balance is {}\n", balance.get());
  rank.finish();
}
