// Work that is started from a thread, and that nobody waits for, cannot fail in silence.
#include <rondo/runtime/background_rank.hpp>
#include <rondo/runtime/runtime.hpp>

#include "programs.hpp"
#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/ranks.hpp"
#include "support/stderr.hpp"

namespace rondo::test {
namespace {

void spill(Rank& /*rank*/) { throw std::runtime_error("spilt milk"); }

TEST_CASE("started work whose failure is never looked at fails the rank as it finishes") {
  const std::string fate = GENERATE("dropped", "kept", "got", "cancelled");
  BackgroundRank rank;
  Pending<> work = rank.start(spill);
  work.wait_for(forever);
  if (fate == "dropped") work = {};
  if (fate == "got") CHECK_THROWS_WITH(work.get(), "spilt milk");
  if (fate == "cancelled") work.cancel();
  if (fate == "dropped" || fate == "kept") {
    CHECK_THROWS_WITH(rank.finish(), "work that nobody waited for has failed: spilt milk");
  } else {
    CHECK_NOTHROW(rank.finish());
  }
}

TEST_CASE("a job whose future is dropped has its failure logged, and fails the rank as it ends") {
  const bool has_failed_already = GENERATE(false, true);
  const std::string log = stderr_of([&] {
    BackgroundRank rank;
    rank.handle().submit([](Rank&) {});
    if (has_failed_already) rank.handle().submit(spill).wait();
    if (!has_failed_already)
      rank.handle().submit([](Rank& own) { return timeout({}, own.sleep(forever)); });
    CHECK(rank.wait([](Rank& own) { return own.size(); }) == 1);
    CHECK_THROWS_WITH(rank.finish(), contains("work that nobody waited for has failed"));
  });
  CHECK(lines_of(log).size() == 1);
  CHECK_THAT(log, contains(has_failed_already ? "spilt milk" : "timed out"));
}

TEST_CASE("a rank that is destroyed prints a failure that nobody has been given") {
  const std::string log = stderr_of([] {
    const BackgroundRank rank;
    rank.start(spill).wait_for(forever);
  });
  CHECK(log == "rondo: work that nobody waited for has failed: spilt milk\n");
}

TEST_CASE("a task that waits for a future of its own rank gets an error") {
  BackgroundRank rank;
  const Handle handle = rank.handle();
  const Error error =
      error_of([&] { rank.wait([&](Rank&) { handle.submit([](Rank&) {}).get(); }); });
  CHECK(error.code() == Code::deadlock);
  rank.finish();
}

}  // namespace
}  // namespace rondo::test
