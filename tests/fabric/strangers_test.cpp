// Who can reach a link through the provider's own port, and what a killed rank leaves there.
#include <rondo/runtime/detail/engine.hpp>
#include <rondo/runtime/rank.hpp>
#include <rondo/runtime/transport/fabric/provider.hpp>
#include <rondo/runtime/transport/fabric/stream.hpp>

#include <bit>
#include <csignal>
#include <filesystem>

#include "fabric/providers.hpp"
#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/ranks.hpp"

namespace rondo::test {
namespace {

using detail::FabricEndpoint;
using detail::FabricIntroduction;
using detail::FabricStream;

/// One rank's endpoint, and its stream to rank 1.
struct Side {
  FabricEndpoint endpoint{*detail::Loop::current().engine().host.shared_reactor(),
                          *detail::choose_provider({.host = "127.0.0.1", .peers = 1}), 1};
  FabricStream stream{endpoint, 1};

  void poll() {
    endpoint.progress();
    stream.post_receives();
    stream.push();
  }
};

void on_provider(const std::string& provider, const std::function<void()>& action) {
  use_provider(provider);
  on_one_loop(local_job(1), [&](Rank&) -> Task<> { co_return action(); });
}

TEST_CASE("messages of another job, sent to a rank's own fabric address, never reach its link") {
  const std::string provider = GENERATE(from_range(fabric_providers()));
  CAPTURE(provider);
  on_provider(provider, [] {
    Side owner;
    Side other_job;
    Side peer;
    std::string heard;
    const auto send = [&](Side& from, std::uint64_t tag, const std::string& text) {
      FabricIntroduction target = owner.stream.introduction();
      target.tag = tag;
      from.stream.meet(target);
      from.stream.write(std::as_bytes(std::span(text)));
      const auto limit = std::chrono::steady_clock::now() + kPatience;
      const bool awaited = tag == owner.stream.introduction().tag;
      while (awaited ? !heard.ends_with(text) : from.stream.completed() < from.stream.written()) {
        if (std::chrono::steady_clock::now() > limit) FAIL("the message is stuck");
        for (Side* side : {&from, &owner}) side->poll();
        while (owner.stream.readable()) {
          std::array<char, 64> some{};
          heard.append(some.data(),
                       owner.stream.read_some(std::as_writable_bytes(std::span(some))));
        }
      }
    };
    // The other job's way there is open, so only the tag can keep its messages out. This comes
    // first, as some providers read nothing behind a message that nobody receives.
    send(other_job, owner.stream.introduction().tag, "told, ");
    // The tag that the same pair of ranks has in the other job, and one of the rank alone.
    send(other_job, other_job.stream.introduction().tag, "wrong ");
    send(other_job, 1, "wrong ");
    send(peer, owner.stream.introduction().tag, "right");
    CHECK(heard == "told, right");
  });
}

TEST_CASE("every bit of a tag that the rank's number leaves is random") {
  const auto [provider, random_bits] =
      GENERATE(table<std::string, int>({{"tcp;ofi_rxm", 62}, {"net", 62}, {"demanding", 47}}));
  on_provider(provider, [expected = random_bits] {
    const Side side;
    const std::uint64_t first = side.endpoint.tag_for(1);
    std::uint64_t changed = 0;
    for (int i = 0; i < 100; ++i) changed |= first ^ side.endpoint.tag_for(1);
    CHECK(std::popcount(changed) == expected);
  });
}

TEST_CASE("killed ranks leave no file of the provider shm, and living ones keep theirs") {
  const std::string killed = GENERATE("ranks", "launcher", "keeper");
  CAPTURE(killed);
  const ProcessOptions options{.environment = {{"FI_PROVIDER", "shm"}}};
  Process job({program("rondo"), "run", "-n", "2", "--transport", "fabric", "sh", "-c",
               R"(echo $$ $PPID >&2; exec "$0" busy)", program("scenario")},
              options);
  REQUIRE(eventually([&] { return job.out() == "ready\nready\n"; }));
  const std::vector<std::string> ids = lines_of(job.err());
  const std::vector<std::string> files = shared_files_of(std::stoi(ids.at(0)));
  REQUIRE(files.size() == 4);  // Each end of the link has one, with a lock file.
  const auto left = [&] {
    return std::ranges::count_if(
        files, [](const std::string& file) { return std::filesystem::exists(file); });
  };
  CHECK(run_process({program("rondo"), "run", "-n", "1", "true"}).code == 0);
  for (const std::string& file : files) CHECK(std::filesystem::exists(file));

  if (killed == "ranks") {
    for (const int signal : {SIGSTOP, SIGKILL}) {
      for (const std::string& id : ids) ::kill(std::stoi(id), signal);
    }
  } else {
    ::kill(killed == "launcher" ? job.id() : std::stoi(ids[0].substr(ids[0].find(' '))), SIGKILL);
  }
  CHECK(job.wait().code == 128 + SIGKILL);
  CHECK(eventually([&] { return left() == 0; }, std::chrono::seconds(20)));
}

}  // namespace
}  // namespace rondo::test
