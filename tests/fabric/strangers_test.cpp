// Who can reach a link through the provider's own port.
#include <rondo/runtime/host/driver.hpp>
#include <rondo/runtime/net/fabric/provider.hpp>
#include <rondo/runtime/net/fabric/stream.hpp>
#include <rondo/runtime/rank.hpp>

#include "fabric/providers.hpp"
#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/ranks.hpp"

namespace rondo::test {
namespace {

using detail::FabricIntroduction;
using detail::FabricStream;

/// One rank's endpoint, and a stream on it.
struct Side {
  detail::FabricDomain domain{static_cast<detail::Driver&>(detail::Loop::current().engine().host),
                              detail::choose_provider({.host = "127.0.0.1"})};
  detail::FabricMessages messages{domain};
  FabricStream stream{messages, true};
  std::string heard;

  void poll() {
    messages.progress();
    stream.push();
    for (detail::Bytes some; !(some = stream.peek()).empty(); stream.consume(some.size())) {
      heard.append(reinterpret_cast<const char*>(some.data()), some.size());
    }
  }
  void say(const std::string& text) { stream.write(std::as_bytes(std::span(text))); }
};

void poll_until(std::initializer_list<Side*> sides, const std::function<bool()>& condition) {
  const auto limit = std::chrono::steady_clock::now() + kPatience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > limit) FAIL("a message is stuck");
    for (Side* side : sides) side->poll();
  }
}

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
    FabricIntroduction guess = owner.stream.introduction();
    guess.token = other_job.stream.introduction().token;
    other_job.stream.meet(guess);
    // More than there are slots, which must all come back.
    other_job.say(std::string(3'000'000, 'x'));
    poll_until({&owner, &other_job},
               [&] { return other_job.stream.completed() == other_job.stream.written(); });
    peer.stream.meet(owner.stream.introduction());
    peer.say("right");
    poll_until({&owner, &peer}, [&] { return owner.heard.size() >= 5; });
    CHECK(owner.heard == "right");
  });
}

TEST_CASE("a message that is lost fails its stream, and what follows it is not read") {
  on_provider("demanding", [] {
    Side owner;
    Side peer;
    peer.stream.meet(owner.stream.introduction());
    peer.say("one");
    poll_until({&peer, &owner}, [&] { return owner.heard == "one"; });
    // The second goes to a token that nobody has.
    FabricIntroduction astray = owner.stream.introduction();
    astray.token = 2;
    for (const FabricIntroduction& target : {astray, owner.stream.introduction()}) {
      peer.stream.meet(target);
      peer.say("more");
      poll_until({&peer, &owner}, [&] { return peer.stream.completed() == peer.stream.written(); });
    }
    poll_until({&owner}, [&] { return owner.stream.error() != 0; });
    CHECK(owner.heard == "one");
  });
}

}  // namespace
}  // namespace rondo::test
