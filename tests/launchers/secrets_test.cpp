// Only the job gets in: no secret reaches a store, and a job with none is one user's, of one run.
#include <rondo/runtime/rank.hpp>
#include <rondo/runtime/run.hpp>

#include <mutex>
#include <thread>

#include "sums.hpp"
#include "support/catch.hpp"
#include "support/skip.hpp"
#include "support/stderr.hpp"

namespace rondo::test {
namespace {

/// Everything that is ever written stays in `history`.
struct OpenStore final : Store {
  void set(const std::string& key, const std::string& value) override {
    const std::scoped_lock lock(mutex);
    values[key] = value;
    history += key + ' ' + value + '\n';
  }
  std::optional<std::string> get(const std::string& key) override {
    const std::scoped_lock lock(mutex);
    return values.contains(key) ? std::optional(values[key]) : std::nullopt;
  }

  std::mutex mutex;
  Variables values;
  std::string history;
};

/// The view of one who can read that store, but not write to it.
struct ReadOnlyStore final : Store {
  explicit ReadOnlyStore(OpenStore& store) : store(store) {}
  void set(const std::string& /*key*/, const std::string& /*value*/) override {}
  std::optional<std::string> get(const std::string& key) override { return store.get(key); }
  OpenStore& store;
};

int join_through(std::shared_ptr<Store> store, int rank, const std::string& secret,
                 Duration timeout = kPatience) {
  const Options options{.rank = rank,
                        .size = 2,
                        .store = std::move(store),
                        .secret = secret,
                        .interface = "127.0.0.1",
                        .timeout = timeout};
  return run([](Rank& own) { return own.linger(); }, options);
}

TEST_CASE(
    "a store never holds the secret, and neither reading it nor a wrong secret gets a rank in") {
  const std::string secret = GENERATE("", "correct-horse");
  const auto store = std::make_shared<OpenStore>();
  int first_code = -1;
  std::jthread first([&] { first_code = join_through(store, 0, secret); });
  const std::string reader_log = stderr_of([&] {
    REQUIRE(eventually([&] { return store->get("rondo/rank/0").has_value(); }));
    CHECK(join_through(std::make_shared<ReadOnlyStore>(*store), 1, secret,
                       std::chrono::seconds(1)) == 1);
  });
  CHECK_THAT(reader_log, contains("does not find this rank's key"));
  CHECK_THAT(stderr_of([&] { CHECK(join_through(store, 1, "wrong") == 1); }),
             contains("RONDO_SECRET differs"));

  CHECK(join_through(store, 1, secret) == 0);
  first.join();
  CHECK(first_code == 0);
  CHECK_THAT(store->history, !contains("correct-horse") && !contains("wrong"));
}

ProcessOptions rank_of_two(Variables variables, const char* rank) {
  variables.insert({{"RANK", rank}, {"WORLD_SIZE", "2"}});
  return {.environment = variables};
}

TEST_CASE("with no secret, a rank of another run of torchrun stays out") {
  const auto [variable, other] = GENERATE(table<std::string, std::string>(
      {{"TORCHELASTIC_RUN_ID", "an earlier id"},
       {"TORCHELASTIC_RESTART_COUNT", "0"},
       {"TORCHELASTIC_ERROR_FILE", "/logs/none_old/attempt_1/1/error.json"}}));
  const ReservedPort port;
  Variables run{{"LOCAL_WORLD_SIZE", "2"},
                {"RONDO_RENDEZVOUS", port.address()},
                {"TORCHELASTIC_RUN_ID", "none"},
                {"TORCHELASTIC_RESTART_COUNT", "1"},
                {"TORCHELASTIC_ERROR_FILE", "/logs/none_new/attempt_1/0/error.json"}};
  const Lines command{program("summing_rank"), "rondo"};
  Process first(command, rank_of_two(run, "0"));
  run["TORCHELASTIC_ERROR_FILE"] = "/logs/none_new/attempt_1/1/error.json";
  Variables earlier = run;
  earlier[variable] = other;
  CHECK_THAT(run_process(command, rank_of_two(earlier, "1")).err, contains("another job"));
  CHECK(run_process(command, rank_of_two(run, "1")).out == "1/2 3\n");
  CHECK(first.wait().out == "0/2 3\n");
}

TEST_CASE("with no secret, a job neither takes in another user's rank nor joins that user's job") {
  if (::geteuid() != 0) return skip("only root can run a rank as another user");
  const ReservedPort port;
  const Variables place{{"RONDO_RENDEZVOUS", port.address()}};
  // The build may be out of that user's sight, so the rank gives up root only once it is loaded.
  const Lines own{program("summing_rank"), "rondo"};
  const Lines foreign{program("summing_rank"), "as-nobody", "rondo"};
  const bool host_is_foreign = GENERATE(false, true);
  Process first(host_is_foreign ? foreign : own, rank_of_two(place, "0"));
  const Finished intruder = run_process(host_is_foreign ? own : foreign, rank_of_two(place, "1"));
  CHECK(intruder.code == 1);
  CHECK_THAT(intruder.err, contains("is another user's"));
  CHECK(run_process(host_is_foreign ? foreign : own, rank_of_two(place, "1")).out == "1/2 3\n");
  CHECK(first.wait().out == "0/2 3\n");
}

}  // namespace
}  // namespace rondo::test
