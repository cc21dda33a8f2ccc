// What the other suites, which all run on the fabric too, cannot show.
#include <rondo/runtime/net/fabric/provider.hpp>

#include <arpa/inet.h>

#include <csignal>
#include <sstream>

#include "fabric/demanding.hpp"
#include "fabric/polled_job.hpp"

namespace rondo::test {
namespace {

Finished allreduce_with(const std::string& transport, const ProcessOptions& options) {
  return run_process({program("rondo"), "bench", "allreduce", "-n", "2", "--bytes", "8,1M",
                      "--transport", transport, "--nodes", "0,1"},
                     options);
}

/// Before `main`, so that it is this process's first load whatever tests run.
const bool kLoadingKeptHandlers = [] {
  const auto handlers = [] {
    std::vector<void (*)(int)> all;
    for (int number = 1; number < SIGRTMIN; ++number) {
      struct sigaction action{};
      ::sigaction(number, nullptr, &action);
      all.push_back(action.sa_handler);
    }
    return all;
  };
  const auto before = handlers();
  detail::libfabric();
  return handlers() == before;
}();

TEST_CASE("loading libfabric leaves the program's signal handlers alone") {
  CHECK(kLoadingKeptHandlers);
}

TEST_CASE("only a job with the fabric between its nodes loads libfabric") {
  const std::string nodes = GENERATE("0,0", "0,1");
  const std::string transport = GENERATE("auto", "tcp", "fabric");
  const Finished job = run_process(
      {program("rondo"), "topology", "-n", "2", "--transport", transport, "--nodes", nodes},
      {.environment = {{"LD_DEBUG", "files"}, {"FI_PROVIDER", "tcp"}}});
  CHECK(job.code == 0);
  CHECK((job.err.find("libfabric.so") != std::string::npos) ==
        (transport == "fabric" && nodes == "0,1"));
}

TEST_CASE("FI_PROVIDER picks the provider of a job of processes") {
  const std::string provider = "tcp;ofi_rxm";
  const Finished job =
      allreduce_with("fabric", {.environment = {{"FI_PROVIDER", provider}, {"RONDO_LOG", "info"}}});
  CHECK(job.code == 0);
  CHECK_THAT(job.err, contains("uses the provider " + provider + " on"));
}

TEST_CASE("a provider that is not there, or stays within a node, is named") {
  const std::string provider = GENERATE("pigeon", "shm");
  const Finished job = allreduce_with("fabric", {.environment = {{"FI_PROVIDER", provider}}});
  CHECK(job.code == 1);
  CHECK_THAT(job.err, contains("libfabric has no provider") && contains("FI_PROVIDER " + provider));
}

TEST_CASE("ranks with different providers say so") {
  const std::string script =
      R"(if [ "$RONDO_RANK" = 0 ]; then export FI_PROVIDER=tcp; fi; exec "$0" bench allreduce)";
  const Finished job = run_process({program("rondo"), "run", "-n", "2", "--transport", "fabric",
                                    "--nodes", "0,1", "sh", "-c", script, program("rondo")},
                                   {.environment = {{"FI_PROVIDER", "sockets"}}});
  CHECK(job.code == 1);
  CHECK_THAT(job.err, contains("give both the same FI_PROVIDER"));
}

TEST_CASE("a rank at a loopback address gets a provider that listens there") {
  use_provider(GENERATE("tcp;ofi_rxm", "net"));
  const auto offer = detail::choose_provider({.host = "127.0.0.1"});
  REQUIRE(offer->addr_format == FI_SOCKADDR_IN);
  CHECK(static_cast<sockaddr_in*>(offer->src_addr)->sin_addr.s_addr == htonl(INADDR_LOOPBACK));
}

/// Has libfabric offer these, as "PROVIDER FABRIC CARD".
void offer_cards(const std::vector<std::string>& cards) {
  static std::vector<std::string> offered;
  offered = cards;
  use_provider("net");
  detail::libfabric().getinfo = [](std::uint32_t, const char*, const char*, std::uint64_t,
                                   const fi_info*, fi_info** next) {
    for (const std::string& card : offered) {
      fi_info* offer = *next = detail::libfabric().dupinfo(nullptr);
      next = &offer->next;
      std::istringstream words(card);
      for (char** name :
           {&offer->fabric_attr->prov_name, &offer->fabric_attr->name, &offer->domain_attr->name}) {
        std::string word;
        words >> word;
        *name = ::strdup(word.c_str());
      }
    }
    return 0;
  };
}

std::string cards_of(int ranks) {
  std::string cards;
  for (int place = 0; place < ranks; ++place) {
    const auto offer = detail::choose_provider(
        {.host = "10.0.0.1", .place_on_host = place, .ranks_on_host = ranks});
    cards += offer->domain_attr->name;
  }
  return cards;
}

TEST_CASE("the ranks of a host spread over its cards on one fabric") {
  offer_cards({"efa f 0", "efa f 0", "efa f 2", "efa g 3", "efa f 1", "tcp f 4"});
  CHECK(cards_of(1) == "0");
  CHECK(cards_of(3) == "012");
  CHECK(cards_of(6) == "001122");
  offer_cards({"tcp f 0", "tcp f 1"});
  CHECK(cards_of(2) == "00");
}

TEST_CASE("psm3 is passed over, and refused with the reason where it is all there is") {
  offer_cards({"psm3 f 0", "tcp g 1"});
  CHECK(cards_of(1) == "1");
  offer_cards({"psm3 f 0"});
  CHECK_THAT(error_of([] { cards_of(1); }).what(), contains("block, and then abort"));
}

TEST_CASE(
    "a rank registers the same memory in a job with more ranks than its queues have entries") {
  const auto bytes_a_rank = [](int size) {
    std::size_t bytes = 0;
    PolledJob job("demanding", size, [&](PolledJob&, Rank&, Echoes echoes) -> Task<> {
      for (const ActorRef<Echo>& echo : echoes) co_await check_echo(echo, 10'000);
      bytes = registered_bytes() / size;
    });
    CHECK(job.run_until([&] { return job.led; }));
    return bytes;
  };
  CHECK(bytes_a_rank(30) == bytes_a_rank(2));
}

TEST_CASE("values arrive whole although posts are refused and completions overtake each other") {
  PolledJob job("demanding", 2, [](PolledJob&, Rank&, Echoes echoes) -> Task<> {
    for (std::size_t count = 2030; count < 2050; ++count) co_await check_echo(echoes[1], count);
    co_await check_echo(echoes[1], 1'000'003);
  });
  CHECK(job.run_until([&] { return job.led; }));
  CHECK(demands().refused > 0);
  CHECK(demands().reordered > 0);
}

TEST_CASE("ranks that all speak first at once reach each other") {
  const std::string provider = GENERATE(from_range(fabric_providers()));
  CAPTURE(provider);
  int heard = 0;
  int done = 0;
  on_ranks("fabric:" + provider, 5, [&](Rank& rank) -> Task<> {
    rank.spawn<Echo>(ActorOptions{.name = "echo"}, &heard);
    const auto greet = [&](int peer) -> Task<> {
      const ActorRef<Echo> echo = co_await rank.lookup<Echo>(peer, "echo");
      co_await check_echo(echo, 1);
    };
    std::vector<Task<>> greetings(rank.size());
    for (int peer = 0; peer < rank.size(); ++peer) greetings[peer] = greet(peer);
    co_await when_all(std::move(greetings));
    for (++done; done < rank.size();) co_await rank.sleep(std::chrono::milliseconds(1));
  });
  CHECK(heard == 25);
}

TEST_CASE("an error completion ends the link, and names the peer, the provider and the reason") {
  const std::uint64_t direction = GENERATE(FI_SEND, FI_RECV);
  PolledJob job("demanding", 2, [&](PolledJob&, Rank&, Echoes echoes) -> Task<> {
    spoil_next_completion(direction);
    const auto twice = [&]() -> Task<> {  // A send that has failed may still have arrived.
      for (int i = 0; i < 2; ++i) co_await check_echo(echoes[1], 10'000);
    };
    const Error error = co_await error_of(twice());
    CHECK(error.ranks() == std::vector{1});
    CHECK_THAT(error.what(), contains("cannot be reached through the provider " +
                                      provider_in_use() + ": Input/output error"));
  });
  CHECK(job.run_until([&] { return job.led; }));
}

TEST_CASE("what a rank has told arrives even if that rank never polls again") {
  const std::string provider = GENERATE(from_range(fabric_providers()));
  const std::size_t count = GENERATE(1, 60'000, 2'000'000);
  CAPTURE(provider, count);
  PolledJob job(provider, 2, [&](PolledJob& job, Rank&, Echoes echoes) -> Task<> {
    const Numbers sent = numbers(count);
    co_await echoes[1].tell(sent);
    job.still[0] = true;
  });
  CHECK(job.run_until([&] { return job.heard[1] == 1; }));
}

TEST_CASE("a peer that has stopped reading holds up no other, and later gets everything") {
  const std::string provider = GENERATE(from_range(fabric_providers()));
  CAPTURE(provider);
  PolledJob job(provider, 3, [](PolledJob& job, Rank&, Echoes echoes) -> Task<> {
    const auto meanwhile = [&]() -> Task<> {
      for (int i = 0; i < 10; ++i) co_await check_echo(echoes[2], 100'000);
      CHECK(job.heard[1] == 0);
      job.still[1] = false;
    };
    job.still[1] = true;
    co_await when_all(check_echo(echoes[1], 5'000'000), meanwhile());
  });
  CHECK(job.run_until([&] { return job.led; }));
}

TEST_CASE("idle ranks sleep on the provider's wait object, and a message wakes them") {
  const std::string provider = GENERATE("tcp;ofi_rxm", "net");
  CAPTURE(provider);
  bool wanted = false;
  PolledJob job(provider, 2, [&](PolledJob&, Rank& rank, Echoes echoes) -> Task<> {
    co_await check_echo(echoes[1], 1);
    while (!wanted) co_await rank.sleep(std::chrono::milliseconds(300));
    co_await check_echo(echoes[1], 1);
  });
  REQUIRE(job.run_until([&] { return job.heard[1] == 1; }));
  // A rank that polled would set an alarm at least every 4 ms.
  CHECK(job.run_until([&] { return !job.step(100); }));
  wanted = true;
  CHECK(job.run_until([&] { return job.led; }));
}

TEST_CASE("a rank that dies is named, with sends to it still under way") {
  const std::string provider = GENERATE(from_range(fabric_providers()));
  CAPTURE(provider);
  PolledJob job(provider, 3, [](PolledJob& job, Rank&, Echoes echoes) -> Task<> {
    job.still[1] = true;
    const Error error = co_await error_of(check_echo(echoes[1], 5'000'000));
    CHECK(error.code() == Code::rank_lost);
    CHECK(error.ranks() == std::vector{1});
    co_await check_echo(echoes[2], 100'000);
  });
  REQUIRE(job.run_until([&]() -> bool { return job.still[1]; }));
  job.ranks[1].reset();
  CHECK(job.run_until([&] { return job.led; }));
}

}  // namespace
}  // namespace rondo::test
