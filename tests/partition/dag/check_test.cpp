#include <rondo/partition/dag/split.hpp>

#include "failure.hpp"
#include "reference.hpp"

using namespace rondo::dag;
using namespace rondo::test;

TEST_CASE("the checker accepts a plan worked out by hand, and names each way to spoil it") {
  Graph graph = chain_of({10, 20, 30}, {7, 3, 2});
  graph.count_live = true;
  const Plan sound{.options = {.memory = {40}, .devices = 2},
                   .parts = {{{0, 1}, 0, {.output = 3, .constant = 30, .live = 7}, 2},
                             {{2}, 1, {.input = 3, .output = 2, .constant = 30}, 1}},
                   .communication = 3};
  CHECK_NOTHROW(check(graph, sound));

  const auto spoilt = [&](const std::function<void(Plan&)>& change) {
    Plan plan = sound;
    change(plan);
    return failure_of(Code::invalid_plan, [&] { check(graph, plan); });
  };
  CHECK_THAT(spoilt([](Plan& p) { p.parts.pop_back(); }), contains("op2 is placed 0 times"));
  CHECK_THAT(spoilt([](Plan& p) { p.parts[1].operations = {1, 2}; }), contains("placed 2 times"));
  CHECK_THAT(spoilt([](Plan& p) { p.parts[1].operations = {3}; }), contains("no operation 3"));
  CHECK_THAT(spoilt([](Plan& p) { p.parts.emplace_back(); }), contains("part 2 is empty"));
  CHECK_THAT(spoilt([](Plan& p) { std::swap(p.parts[0].operations[1], p.parts[1].operations[0]); }),
             contains("op2 in part 0 reads t3 before it is made"));
  CHECK_THAT(spoilt([](Plan& p) { p.options.memory = {39}; }), contains("part 0 needs 40 bytes"));
  CHECK_THAT(spoilt([](Plan& p) { p.options.memory = {40, 34}; }), contains("part 1 needs 35"));
  CHECK_THAT(spoilt([](Plan& p) { p.options.devices = 1; }), contains("no device 1"));
  CHECK_THAT(spoilt([](Plan& p) { p.parts[1].device = 0; }), contains("device 0 has two parts"));
  CHECK_THAT(spoilt([](Plan& p) { p.parts[0].memory.live = 0; }), contains("7 live bytes"));
  CHECK_THAT(spoilt([](Plan& p) { p.parts[0].work = 1; }), contains("work is 2"));
  CHECK_THAT(spoilt([](Plan& p) { p.communication = 2; }), contains("moves 3 bytes"));
  CHECK_THAT(spoilt([](Plan& p) { p.lower_bound = 4; }), contains("lower bound"));
}
