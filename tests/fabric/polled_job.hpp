#pragma once
#include <rondo/runtime/polled_rank.hpp>
#include <rondo/runtime/runtime.hpp>

#include <poll.h>

#include <numeric>

#include "fabric/providers.hpp"
#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/ranks.hpp"

namespace rondo::test {

using Numbers = std::vector<std::uint32_t>;

inline Numbers numbers(std::size_t count) {
  Numbers made(count);
  std::iota(made.begin(), made.end(), count);
  return made;
}

struct Echo {
  int* heard;
  Numbers handle(Numbers values) const {
    ++*heard;
    return values;
  }
};

inline Task<> check_echo(ActorRef<Echo> echo, std::size_t count) {
  const Numbers sent = numbers(count);
  const Numbers back = co_await echo.ask(sent);
  CHECK((back == sent));
}

/// Ranks that run only when their descriptors are readable, and that a test can hold still. Each
/// has an Echo, and rank 0 runs `lead` with them all. The others may run `follow`.
class PolledJob {
 public:
  using Lead = std::function<Task<>(PolledJob&, Rank&, std::vector<ActorRef<Echo>>)>;

  using Follow = std::function<Task<>(Rank&)>;

  PolledJob(const std::string& provider, int size, Lead lead, Follow follow = nullptr)
      : heard(size), still(size), lead_(std::move(lead)), follow_(std::move(follow)) {
    use_provider(provider);
    std::vector<Options> job = local_job(size, {.transport = Transport::fabric});
    put_on_own_nodes(job);
    for (const Options& options : job) {
      ranks.emplace_back(std::in_place, [this](Rank& rank) { return live(rank); }, options);
    }
  }

  ~PolledJob() { ranks.clear(); }

  /// False if no rank had anything to do for that long.
  bool step(int milliseconds) {
    std::vector<pollfd> watched;
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      watched.push_back({ranks[i] && !still[i] ? ranks[i]->descriptor() : -1, POLLIN, 0});
    }
    if (::poll(watched.data(), watched.size(), milliseconds) == 0) return false;
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      if (watched[i].revents != 0 && !still[i] && !ranks[i]->poll()) ranks[i].reset();
    }
    return true;
  }

  bool run_until(const std::function<bool()>& condition) {
    const auto limit = std::chrono::steady_clock::now() + kPatience;
    while (!condition()) {
      if (std::chrono::steady_clock::now() > limit) return false;
      step(100);
    }
    return true;
  }

  std::vector<int> heard;
  std::vector<bool> still;
  bool led = false;
  std::vector<std::optional<PolledRank>> ranks;

 private:
  Task<> live(Rank& rank) {
    rank.spawn<Echo>(ActorOptions{.name = "echo"}, &heard[rank.id()]);
    if (rank.id() == 0) {
      std::vector<ActorRef<Echo>> echoes;
      for (int i = 0; i < rank.size(); ++i) echoes.push_back(co_await rank.lookup<Echo>(i, "echo"));
      co_await lead_(*this, rank, std::move(echoes));
      led = true;
    } else if (follow_) {
      co_await follow_(rank);
    }
    co_await rank.sleep(std::chrono::hours(1));
  }

  Lead lead_;
  Follow follow_;
};
using Echoes = std::vector<ActorRef<Echo>>;

}  // namespace rondo::test
