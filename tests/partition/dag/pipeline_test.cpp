// The model is in version_1/README.md.
#include <rondo/partition/dag/pipeline.hpp>
#include <rondo/rondo.hpp>

#include <nlohmann/json.hpp>

#include "engine.hpp"
#include "support/catch.hpp"
#include "support/ranks.hpp"
#include "support/temporary_folder.hpp"

using namespace rondo::test;
using rondo::Code;
using rondo::Pipeline;
using rondo::Task;
using rondo::dag::Value;
using rondo::dag::Values;

namespace {

using Numbers = std::vector<std::int64_t>;
using Feed = std::function<Task<>(Pipeline)>;

const std::string kParts = HERE "/version_1/parts";
const rondo::PipelineOptions kStateless{.threads = 1};
const rondo::PipelineOptions kStateful{.state = {{"past", "present"}}, .threads = 1};

Value list(const Numbers& numbers) { return {numbers, {std::ssize(numbers)}}; }

/// `count` times the same, so that sizes can differ from call to call.
Values batch(std::int64_t i, std::int64_t j, std::int64_t k, std::size_t count = 1) {
  return {{"i", list(Numbers(count, i))},
          {"j", list(Numbers(count, j))},
          {"k", list(Numbers(count, k))}};
}

Values with_past(Values inputs, const Numbers& past = {}) {
  inputs["past"] = list(past);
  return inputs;
}

Numbers numbers_of(const Value& value) {
  const auto all = value.values<std::int64_t>();
  return {all.begin(), all.end()};
}

Task<std::int64_t> first_y(Pipeline pipeline, std::int64_t i, std::uint64_t sequence = 0) {
  Task<Values> running = pipeline.run(batch(i, 0, 0), sequence);
  const Values outputs = co_await running;
  co_return numbers_of(outputs.at("y")).at(0);
}

/// Within CHECK, g++ 12 would await twice.
void check_equal(std::int64_t found, std::int64_t wanted) { CHECK(found == wanted); }

rondo::App fed_by(const Feed& feed, const rondo::PipelineOptions& options) {
  return [=](rondo::Rank& rank) -> Task<> {
    const auto world = co_await rondo::Communicator::world(rank);
    const Pipeline pipeline = co_await Pipeline::open(world, kParts, options);
    if (world.rank() == 0) co_await feed(pipeline);
    co_await pipeline.close();
  };
}

void explore(const Feed& feed, const rondo::PipelineOptions& options) {
  for (std::uint64_t seed = 0; seed < 16; ++seed) {
    CAPTURE(seed);
    rondo::simulate({.ranks = static_cast<int>(1 + seed % 4), .seed = seed}, fed_by(feed, options));
  }
}

}  // namespace

TEST_CASE(
    "parts of format 1 give results in order, in changing sizes, with few batches in flight") {
  if (lacks_engine()) return;
  const Feed feed = [](Pipeline pipeline) -> Task<> {
    constexpr std::int64_t kBatches = 24;
    std::int64_t begun = 0;
    std::int64_t ended = 0;
    std::int64_t most_ahead = 0;
    std::uint64_t elements = 0;
    const auto size_of = [](std::int64_t n) { return n % 5 == 0 ? 40'000 : n % 3; };
    const auto next = [&]() -> std::optional<Values> {
      if (begun == kBatches) return std::nullopt;
      const std::int64_t n = begun++;
      most_ahead = std::max(most_ahead, begun - ended);
      elements += size_of(n);
      return with_past(batch(n, 2, 3, size_of(n)), {5, n});
    };
    const auto done = [&](const Values& outputs) {
      const std::int64_t n = ended++;
      const std::int64_t total = 5 + n + size_of(n) * (n * n + 2000);
      CHECK(numbers_of(outputs.at("y")) == Numbers(size_of(n), total + n * n - 3));
      CHECK(outputs.at("present").shape() == Numbers{2 + size_of(n)});
    };
    co_await pipeline.map(next, done);
    CHECK(ended == kBatches);
    CHECK(most_ahead == 5);

    const rondo::dag::Report report = co_await pipeline.report();
    REQUIRE(report.stages.size() == 3);
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
    for (const rondo::dag::StageReport& stage : report.stages) {
      CHECK(stage.batches == kBatches);
      CHECK(stage.seconds >= kBatches * stage.fastest_seconds);
      sent += stage.sent_bytes;
      received += stage.received_bytes;
    }
    CHECK(sent == received);
    CHECK(report.stages[0].sent_bytes >= 8 * elements);
  };
  explore(feed, kStateless);
  for (const std::string& transport : transports())
    on_ranks(transport, 3, fed_by(feed, kStateless));
}

TEST_CASE("each sequence's state stays on its rank until it is reset or replaced") {
  if (lacks_engine()) return;
  const Feed feed = [](Pipeline pipeline) -> Task<> {
    std::vector<Task<std::int64_t>> overlapping;
    for (const std::int64_t i : {1, 2, 3, 4, 5, 6, 7, 8})
      overlapping.push_back(first_y(pipeline, i, i % 2));
    const Numbers found = co_await when_all(std::move(overlapping));
    CHECK(found == Numbers{1 + 1, 4 + 4, 10 + 9, 20 + 16, 35 + 25, 56 + 36, 84 + 49, 120 + 64});

    const Values long_past = with_past(batch(0, 0, 0), Numbers(100'000, 1));
    const Values outputs = co_await pipeline.run(long_past);
    CHECK(outputs.size() == 1);
    check_equal(co_await first_y(pipeline, 0), 100'000);
    const rondo::dag::Report report = co_await pipeline.report();
    for (const auto& stage : report.stages) CHECK(stage.sent_bytes < 1000);

    co_await pipeline.reset();
    check_equal(co_await first_y(pipeline, 0), 0);
    check_equal(co_await first_y(pipeline, 0, 1), 84);
  };
  explore(feed, kStateful);
}

TEST_CASE("a wrong input is named, and changes nothing") {
  if (lacks_engine()) return;
  const Feed feed = [](Pipeline pipeline) -> Task<> {
    const auto with = [](const std::string& name, const Value& value) {
      Values inputs = batch(1, 1, 1);
      inputs[name] = value;
      return inputs;
    };
    const std::vector<std::pair<Values, std::string>> wrong = {
        {{{"i", list({1})}}, "no value is given for the input 'j' (int64[n]), nor for 'k'"},
        {with("J", list({1})), "there is no input 'J'; there is: "},
        {with("j", Value::zeros("int32", {1})), "'j' must be int64[n], not int32[1]"},
        {with("j", Value::zeros("int64", {1, 1})), "'j' must be int64[n], not int64[1, 1]"}};
    check_equal(co_await first_y(pipeline, 3), 18);
    for (const auto& [inputs, cause] : wrong) {
      const rondo::Error error = co_await error_of(pipeline.run(inputs));
      CHECK(error.code() == Code::invalid_argument);
      CHECK_THAT(error.what(), contains(cause));
    }
    check_equal(co_await first_y(pipeline, 0), 9);
  };
  rondo::simulate({.ranks = 3}, fed_by(feed, kStateful));
}

TEST_CASE("a map that fails spoils the state, as later batches have run") {
  if (lacks_engine()) return;
  const Feed feed = [](Pipeline pipeline) -> Task<> {
    int begun = 0;
    const auto next = [&] { return std::optional(++begun == 2 ? Values() : batch(1, 0, 0)); };
    const auto ignore = [](const Values& /*outputs*/) {};
    co_await error_of(pipeline.map(next, ignore));
    const rondo::Error later = co_await error_of(first_y(pipeline, 1));
    CHECK_THAT(later.what(), contains("needs a reset"));
    co_await pipeline.reset();
    check_equal(co_await first_y(pipeline, 1), 2);
  };
  explore(feed, kStateful);
}

TEST_CASE("a part that fails is named, and spoils its sequence alone") {
  if (lacks_engine()) return;
  const auto plan = nlohmann::json::parse(read_file(kParts + "/plan.json"));
  for (int part = 0; part < 3; ++part) {
    Values inputs = batch(1, 1, 1);
    for (const auto& input : plan["parts"][part]["inputs"]) {
      if (inputs.contains(input["name"])) inputs[input["name"]] = list({64});
    }
    const Feed feed = [&](Pipeline pipeline) -> Task<> {
      check_equal(co_await first_y(pipeline, 2, 1), 8);
      const rondo::Error error = co_await error_of(pipeline.run(inputs));
      CHECK(error.code() == Code::failed);
      CHECK(error.ranks() == std::vector{part});
      CHECK_THAT(error.what(), contains("part " + std::to_string(part)) && contains("Gather"));
      const rondo::Error later = co_await error_of(first_y(pipeline, 1));
      CHECK_THAT(later.what(), contains("sequence 0 needs a reset"));
      check_equal(co_await first_y(pipeline, 0, 1), 4);
      co_await pipeline.reset();
      check_equal(co_await first_y(pipeline, 1), 2);
    };
    rondo::simulate({.ranks = 3}, fed_by(feed, kStateful));
  }
}

TEST_CASE("every rank hears why a pipeline cannot open") {
  if (lacks_engine()) return;
  const auto check_refused = [](const std::function<void(const TemporaryFolder&)>& spoil,
                                const rondo::PipelineOptions& options, const std::string& cause) {
    const TemporaryFolder folder;
    std::filesystem::copy(kParts, folder.path());
    spoil(folder);
    rondo::simulate({.ranks = 3}, [&](rondo::Rank& rank) -> Task<> {
      const auto world = co_await rondo::Communicator::world(rank);
      const std::string own = rank.id() == 1 ? std::string(folder.path()) : kParts;
      const rondo::Error error = co_await error_of(Pipeline::open(world, own, options));
      CHECK_THAT(error.what(), contains(cause));
    });
  };
  const auto write = [](const char* name, const std::string& text) {
    return [=](const TemporaryFolder& folder) { folder.write(name, text); };
  };
  const auto plan_with = [&](const char* key, const nlohmann::json& value) {
    auto plan = nlohmann::json::parse(read_file(kParts + "/plan.json"));
    plan[nlohmann::json::json_pointer(key)] = value;
    return write("plan.json", plan.dump());
  };
  const auto nothing = [](const TemporaryFolder& /*folder*/) {};
  check_refused(write("part-1.onnx", "text"), kStateless, "rank 1 cannot load");
  check_refused(write("part-1.onnx", read_file(kParts + "/part-0.onnx")), kStateless,
                "another split");
  check_refused(write("plan.json", "{"), kStateless, "plan.json");
  check_refused(plan_with("/format_version", 2), kStateless, "format version 2");
  check_refused(plan_with("/parts/1/file", "../part-1.onnx"), kStateless, "in another folder");
  check_refused(plan_with("/gap", 0.5), kStateless, "ranks 0 and 1 differ in their plan.json");
  check_refused(nothing, {.state = {{"p*", "f*"}}}, "'fast', which is no output");
  check_refused(nothing, {.state = {{"old", "present"}}}, "'old' is no input");
}

TEST_CASE("a rank loads only its own parts, and only rank 0 feeds") {
  if (lacks_engine()) return;
  rondo::simulate({.ranks = 3}, [&](rondo::Rank& rank) -> Task<> {
    const TemporaryFolder folder;
    for (const std::string& name :
         {"part-" + std::to_string(rank.id()) + ".onnx", std::string("plan.json")}) {
      folder.write(name, read_file(std::filesystem::path(kParts) / name));
    }
    const auto world = co_await rondo::Communicator::world(rank);
    const Pipeline pipeline = co_await Pipeline::open(world, folder.path(), kStateful);
    const rondo::Result<std::int64_t> y = co_await attempt(first_y(pipeline, 4));
    CHECK((rank.id() == 0 ? y.value() == 32 : y.error().code() == Code::invalid_argument));
    co_await pipeline.close();
    const rondo::Error late = co_await error_of(first_y(pipeline, 4));
    CHECK(late.code() == (rank.id() == 0 ? Code::stopped : Code::invalid_argument));
  });
}

TEST_CASE("a rank that dies at any moment is named, and no result is wrong") {
  if (lacks_engine()) return;
  int midway = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    const int victim = static_cast<int>(seed % 3);
    std::int64_t ended = 0;
    const Feed feed = [&](Pipeline pipeline) -> Task<> {
      const auto next = [] { return std::optional(batch(1, 0, 0)); };
      const auto done = [&](const Values& outputs) {
        CHECK(numbers_of(outputs.at("y")) == Numbers{++ended + 1});
      };
      co_await pipeline.map(next, done);
    };
    const rondo::App app = fed_by(feed, kStateful);
    int told = 0;
    const rondo::SimOptions job{
        .ranks = 3, .seed = seed, .faults = {rondo::Fault::crash_at_random_step(victim, 300)}};
    rondo::simulate(job, [&](rondo::Rank& rank) -> Task<> {
      const rondo::Result<> outcome = co_await attempt(app(rank));
      if (rank.id() == victim || (victim != 0 && rank.id() != 0)) co_return;
      REQUIRE(!outcome);
      CHECK(outcome.error().code() == Code::rank_lost);
      CHECK(outcome.error().ranks() == std::vector{victim});
      ++told;
    });
    CHECK(told == (victim == 0 ? 2 : 1));
    midway += ended > 0 ? 1 : 0;
  }
  CHECK(midway > 10);
}
