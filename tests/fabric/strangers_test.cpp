// Who can reach a link through the provider's own port.
#include <rondo/runtime/host/driver.hpp>
#include <rondo/runtime/net/fabric/provider.hpp>
#include <rondo/runtime/net/fabric/stream.hpp>
#include <rondo/runtime/rank.hpp>

#include <bit>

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
  FabricEndpoint endpoint{static_cast<detail::Driver&>(detail::Loop::current().engine().host),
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

}  // namespace
}  // namespace rondo::test
