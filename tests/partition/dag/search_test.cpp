#include <rondo/partition/dag/search/refine.hpp>
#include <rondo/partition/dag/search/search.hpp>
#include <rondo/partition/dag/split.hpp>

#include <pthread.h>

#include <algorithm>

#include "failure.hpp"
#include "reference.hpp"

using namespace rondo::dag;
using namespace rondo::test;

namespace {

Rating rating_of(const Plan& plan) {
  const bool is_load = plan.options.objective == Objective::load;
  return {is_load ? plan.cost() : 0, plan.communication, plan.parts.size()};
}

std::string refusal_of(const Graph& graph, const SplitOptions& options) {
  return failure_of(Code::does_not_fit, [&] { split(graph, options); });
}

std::optional<Bytes> number_after(const std::string& words, const std::string& text) {
  const std::size_t at = text.rfind(words);
  if (at == std::string::npos) return std::nullopt;
  return std::stoull(text.substr(at + words.size()));
}

/// Runs `job` on a stack that any recursion on a graph's depth would overflow.
void on_a_small_stack(std::function<void()> job) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 256 << 10);
  pthread_t thread{};
  const auto call = [](void* own) -> void* {
    (*static_cast<std::function<void()>*>(own))();
    return nullptr;
  };
  REQUIRE(pthread_create(&thread, &attributes, call, &job) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

}  // namespace

TEST_CASE("on random graphs of up to 12 operations the default equals exhaustive search") {
  int cut = 0;
  int refused = 0;
  for (int seed = 0; seed < 4000; ++seed) {
    INFO("seed " << seed);
    std::mt19937 random(seed);
    const Graph graph = random_graph(random, 12 - seed % 48 * (seed % 48) / 192);
    const SplitOptions options = random_options(random, graph);
    const std::optional<Rating> optimum = exhaustive_optimum(graph, options);
    if (!optimum) {
      REQUIRE_THAT(refusal_of(graph, options), contains("; try --") && !contains("was found"));
      ++refused;
      continue;
    }
    const Plan plan = split(graph, options);
    REQUIRE(rating_of(plan) == *optimum);
    REQUIRE(plan.optimal);
    REQUIRE(plan.lower_bound == plan.cost());
    cut += plan.communication > 0 ? 1 : 0;
  }
  CHECK(cut > 2000);
  CHECK(refused > 200);
}

TEST_CASE("the methods for big graphs never claim more than exhaustive search allows") {
  int solvable = 0;
  int reached = 0;
  int proved = 0;
  for (int seed = 0; seed < 1500; ++seed) {
    INFO("seed " << seed);
    std::mt19937 random(seed);
    const Graph graph = random_graph(random, 4 + seed % 7);
    const SplitOptions options = random_options(random, graph);
    const std::optional<Rating> optimum = exhaustive_optimum(graph, options);
    const bool is_load = options.objective == Objective::load;
    const detail::Network network(graph);
    const detail::Problem problem{network, detail::Devices(options.memory, options.devices),
                                  is_load ? detail::Goal::load : detail::Goal::bytes};
    const detail::Outcome outcome = detail::search(problem, std::nullopt, false);
    if (!optimum) {
      REQUIRE(!outcome.best);
      continue;
    }
    const auto [load, bytes, parts] = *optimum;
    const detail::Score best = problem.score(is_load ? load : bytes, static_cast<int>(parts));
    REQUIRE(outcome.bound <= best.cost);
    REQUIRE(outcome.score >= best);
    if (outcome.proved) REQUIRE(outcome.score == best);
    ++solvable;
    reached += outcome.score == best ? 1 : 0;
    proved += outcome.proved ? 1 : 0;
  }
  CHECK(reached > solvable * 9 / 10);
  CHECK(proved > solvable / 4);
}

TEST_CASE("on wide graphs each strategy beats the last, and gives the same plan every time") {
  for (int seed = 0; seed < 4; ++seed) {
    INFO("seed " << seed);
    std::mt19937 random(seed);
    const Graph graph = random_graph(random, 150);
    const auto with = [&](Strategy strategy) {
      return split(graph, {.memory = {900}, .strategy = strategy});
    };
    const Plan best = with(Strategy::best);
    CHECK(with(Strategy::glow).communication < with(Strategy::levels).communication);
    CHECK(best.baseline == with(Strategy::glow).communication);
    CHECK(best.communication < *best.baseline / 2);
    CHECK(best.parts == with(Strategy::best).parts);
  }
}

TEST_CASE("what a refusal advises does work") {
  int with_devices = 0;
  for (int seed = 0; seed < 60; ++seed) {
    INFO("seed " << seed);
    std::mt19937 random(seed);
    const Graph graph = random_graph(random, seed < 6 ? 60 : 10);
    const SplitOptions options{.memory = {seed % 2 == 0 ? 40U : 180U}, .devices = 2};
    if (seed >= 6 && exhaustive_optimum(graph, options)) continue;
    const std::string advice = refusal_of(graph, options);
    INFO(advice);
    const Bytes memory = number_after("--memory ", advice).value();
    CHECK(split(graph, {.memory = {memory}, .devices = 2}).parts.size() == 2);
    if (seed >= 6) CHECK(!exhaustive_optimum(graph, {.memory = {memory - 1}, .devices = 2}));
    if (const auto devices = number_after("--devices ", advice)) {
      const Plan plan = split(graph, {.memory = options.memory, .devices = int(*devices)});
      CHECK(plan.parts.size() == *devices);
      ++with_devices;
    }
  }
  CHECK(with_devices > 5);
}

TEST_CASE("an operation that no device holds is named, with the memory that would do") {
  const Graph graph = chain_of({1 << 20, 392 << 20, 1 << 20}, {1024, 1024, 1024});
  CHECK(refusal_of(graph, {.memory = {200 << 20}}) ==
        "op1 needs 392 MiB, but a device has 200 MiB; try --memory 393MiB");
  CHECK_THAT(refusal_of(graph, {.memory = {392 << 20}}), contains("needs 411043840 bytes"));
  CHECK(refusal_of(chain_of({90, 90, 90}, {5, 5, 5}), {.memory = {100}, .devices = 2}) ==
        "no plan fits 2 devices of 100 B; try --devices 3, or --memory 185");
}

TEST_CASE("an operation too big by itself can fit beside the one that shrinks its output") {
  const Graph graph = chain_of({10, 10, 80}, {500, 5, 5});
  CHECK(split(graph, {.memory = {100}}).communication == 5);
  CHECK(!split(graph, {.memory = {100}}).baseline);
  CHECK_THAT(refusal_of(graph, {.memory = {100}, .strategy = Strategy::glow}),
             contains("--strategy best does"));
}

TEST_CASE("live tensors count only where the graph says so") {
  Graph graph = chain_of({40, 0, 0, 40}, {30, 30, 1, 1});
  CHECK(split(graph, {.memory = {110}}).parts.size() == 1);
  graph.count_live = true;
  const Plan plan = split(graph, {.memory = {110}});
  REQUIRE(plan.parts.size() == 2);
  CHECK(plan.parts[0].memory == Footprint{.output = 1, .constant = 40, .live = 60});
}

TEST_CASE("each part goes to a device that holds it, in whatever order they are listed") {
  const Plan plan = split(chain_of({10, 300, 100}, {1, 1, 1}), {.memory = {102, 12, 302}});
  REQUIRE(plan.parts.size() == 3);
  CHECK(std::vector{plan.parts[0].device, plan.parts[1].device, plan.parts[2].device} ==
        std::vector{1, 2, 0});
}

TEST_CASE("a constant is duplicated where that saves more than Glow can") {
  Graph graph = chain_of({50, 4, 0, 50}, {20, 1, 20, 1});
  graph.operations[2].inputs.push_back(graph.operations[1].inputs.back());
  const Plan plan = split(graph, {.memory = {90}});
  CHECK(plan.communication == 1);
  CHECK(plan.parts.at(0).memory.constant + plan.parts.at(1).memory.constant == 108);
  CHECK(plan.baseline == 20U);
}

TEST_CASE("refining moves operations both ways, and swaps those that cannot move alone") {
  const auto refined = [](const Graph& graph, Bytes memory, const detail::Assignment& start) {
    const detail::Network network(graph);
    detail::Effort effort{1000};
    return detail::refine({network, detail::Devices({memory}, 0)}, start, effort);
  };
  CHECK(refined(chain_of({50, 1, 50}, {9, 2, 1}), 70, {0, 1, 1}) == std::vector{0, 0, 1});
  CHECK(refined(chain_of({50, 1, 50}, {2, 9, 1}), 70, {0, 0, 1}) == std::vector{0, 1, 1});

  Graph pairs = chain_of({40, 40, 40, 40}, {5, 1, 5, 1});
  pairs.operations[2].inputs.erase(pairs.operations[2].inputs.begin());
  const detail::Assignment swapped = refined(pairs, 100, {0, 1, 0, 1});
  CHECK(swapped[0] == swapped[1]);
  CHECK(swapped[2] == swapped[3]);
}

TEST_CASE("a chain of 100,000 operations, listed backwards, is cut at its narrow places") {
  std::vector<Bytes> links(100'000, 9);
  for (std::size_t i = 12'499; i < links.size(); i += 12'500) links[i] = 1;
  Graph graph = chain_of(std::vector<Bytes>(links.size(), 10), links);
  graph.count_live = true;
  std::ranges::reverse(graph.operations);
  Plan plan;
  on_a_small_stack([&] { plan = split(graph, {.memory = {130'000}}); });
  CHECK(plan.communication == 7);
  CHECK(plan.optimal);
}

TEST_CASE("a malformed graph or wrong options are refused with the cause") {
  const Graph sound = chain_of({1, 1, 1}, {1, 1, 1});
  const auto broken = [&](const std::function<void(Graph&)>& change) {
    Graph graph = sound;
    change(graph);
    return failure_of(Code::bad_input, [&] { split(graph, {}); });
  };
  CHECK_THAT(broken([](Graph& g) { g.operations.clear(); }), contains("no operations"));
  CHECK_THAT(broken([](Graph& g) { g.operations[0].inputs = {3}; }), contains("cycle through op0"));
  CHECK_THAT(broken([](Graph& g) { g.operations[0].inputs = {6}; }), contains("uses tensor 6"));
  CHECK_THAT(broken([](Graph& g) { g.operations[0].outputs = {}; }), contains("nothing makes"));
  CHECK_THAT(broken([](Graph& g) { g.operations[1].outputs = {1}; }), contains("op0 and op1"));
  CHECK_THAT(broken([](Graph& g) { g.operations[1].outputs = {0}; }), contains("a constant"));
  CHECK_THAT(broken([](Graph& g) { g.tensors[0].bytes = ~Bytes{0}; }), contains("2^62"));

  const auto wrong = [&](const SplitOptions& options) {
    return failure_of(Code::invalid_argument, [&] { split(sound, options); });
  };
  CHECK_THAT(wrong({.memory = {9, 8}, .devices = 3}), contains("has 2 sizes"));
  CHECK_THAT(wrong({.devices = -1}), contains("negative"));
  CHECK_THAT(wrong({.objective = Objective::load}), contains("--devices"));
  CHECK_THAT(wrong({{}, 2, Strategy::glow, Objective::load}), contains("'best'"));
}
