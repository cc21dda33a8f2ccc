#include "elastic/career.hpp"
#include "support/catch.hpp"
#include "support/ranks.hpp"
#include "support/temporary_folder.hpp"

namespace rondo::test {
namespace {

/// Each rank has a disk of its own, and saves every fourth step. Gives the step that it began at.
std::int64_t train_to(std::int64_t steps, const std::string& name,
                      SimOptions options = {.ranks = 3}) {
  std::int64_t first = -1;
  simulate(options, [&](Rank& rank) -> Task<> {
    Ledger state = Ledger::after(0, 1000);
    const std::string path = name + std::to_string(rank.id());
    const auto job = co_await Elastic::start(rank, state, {.checkpoint = path});
    first = job.steps();
    const auto step = [&](Communicator group) { return share_step(std::move(group), job.steps()); };
    while (job.steps() < steps) {
      state.apply(co_await job.step(step));
      if (job.steps() % 4 == 0) co_await job.save();
    }
    co_await job.finish();
    CHECK(state == Ledger::after(steps, 1000));
  });
  return first;
}

TEST_CASE("a new job resumes from the latest checkpoint that any of its ranks has") {
  const TemporaryFolder folder;
  CHECK(train_to(6, folder / "saved") == 0);
  const std::string older = read_file(folder / "saved0");
  CHECK(train_to(10, folder / "saved") == 4);
  std::filesystem::rename(folder / "saved0", folder / "saved2");
  folder.write("saved0", older);
  CHECK(train_to(11, folder / "saved") == 8);
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 2);

  const Error lost = error_of(
      [&] { train_to(11, folder / "saved", {.ranks = 3, .faults = {Fault::crash(2, {})}}); });
  CHECK_THAT(lost.what(), contains("the job cannot go on"));
}

TEST_CASE("a checkpoint that is damaged anywhere, or cannot be kept, is refused at the start") {
  const TemporaryFolder folder;
  train_to(4, folder / "saved");
  const std::string whole = read_file(folder / "saved0");
  const auto refusal = [&](const std::string& content) {
    folder.write("saved0", content);
    return error_of([&] { train_to(5, folder / "saved", {}); });
  };
  for (std::size_t place = 0; place < whole.size(); place += place < 140 ? 1 : 997) {
    CAPTURE(place);
    std::string damaged = whole;
    damaged[place] ^= 0x40;
    CHECK(refusal(damaged).code() == Code::bad_input);
    CHECK_THAT(refusal(whole.substr(0, place)).what(),
               contains("cannot resume from " + folder / "saved0"));
  }
  CHECK_THAT(error_of([&] { train_to(1, folder / "absent/saved"); }).what(),
             contains("cannot keep a checkpoint at"));
}

}  // namespace
}  // namespace rondo::test
