#include <rondo/partition/dag/io/model.hpp>

#include <nlohmann/json.hpp>
#include <set>

#include "reference.hpp"
#include "support/catch.hpp"
#include "support/shared_data.hpp"
#include "support/skip.hpp"
#include "support/temporary_folder.hpp"

using namespace rondo::dag;
using namespace rondo::test;

namespace {

/// Glow's own count: each operation that reads from another part, and each output.
Bytes glow_cost_of(const Graph& graph, const Plan& plan) {
  Bytes cost = 0;
  std::map<int, const Part*> makers;
  for (const Part& part : plan.parts) {
    for (const int index : part.operations) {
      std::set<const Part*> counted = {&part};
      for (const int input : graph.operations[index].inputs) {
        if (makers.contains(input) && counted.insert(makers[input]).second) {
          cost += graph.tensors[input].bytes;
        }
      }
      for (const int output : graph.operations[index].outputs) {
        makers[output] = &part;
        if (graph.tensors[output].kind == TensorKind::output) cost += graph.tensors[output].bytes;
      }
    }
  }
  return cost;
}

void check_as_recorded(const Graph& graph, const Plan& plan, const nlohmann::json& record) {
  REQUIRE(plan.parts.size() == record["parts"].size());
  for (std::size_t k = 0; k < plan.parts.size(); ++k) {
    std::set<std::string> names;
    for (const int index : plan.parts[k].operations) names.insert(graph.operations[index].name);
    CHECK(names == record["parts"][k].get<std::set<std::string>>());
    CHECK(plan.parts[k].memory.total() == record["memory"][k].get<Bytes>());
  }
  CHECK(plan.communication == record["communication"].get<Bytes>());
  CHECK(glow_cost_of(graph, plan) == record["glow_cost"].get<Bytes>());
}

}  // namespace

TEST_CASE("Glow's test graphs get Glow's recorded parts, and the recorded optimum at every limit") {
  for (const std::string name : {"dags/glow_basic1.json", "dags/glow_basic2.json"}) {
    const auto path = shared_file(name);
    if (!path) return;
    INFO(name);
    const auto record = nlohmann::json::parse(read_file(*path));
    const Graph graph = Model::read(*path).graph();
    const Bytes limit = record["memory_limit"];
    const int devices = record["devices"];
    check_as_recorded(graph, split(graph, {{limit}, devices, Strategy::levels}),
                      record["glow_initial"]);
    check_as_recorded(graph, split(graph, {{limit}, devices, Strategy::glow}),
                      record["glow_final"]);
    const Plan best = split(graph, {{limit}, devices});
    CHECK(best.communication == record["optimum"]["communication"].get<Bytes>());
    CHECK(best.optimal);

    std::optional<Bytes> just_below;
    for (const auto& step : record["optimum"]["by_memory_limit"]) {
      const Bytes from = step["from_memory_limit"];
      const Bytes optimum = step["communication"];
      CHECK(split(graph, {{from}, devices}).communication == optimum);
      CHECK(std::get<1>(exhaustive_optimum(graph, {{from}, devices}).value()) == optimum);
      if (just_below) {
        CHECK(split(graph, {{from - 1}, devices}).communication == just_below);
      } else {
        CHECK_THROWS_AS(split(graph, {{from - 1}, devices}), Error);
      }
      just_below = optimum;
    }
  }
}

TEST_CASE("BERT and GNMT, which have too many cuts to list, are still proved optimal") {
  for (const std::string name : {"dags/bert12.json", "dags/gnmt.json"}) {
    const auto path = shared_file(name);
    if (!path) return;
    const Plan plan = split(Model::read(*path).graph(), {.memory = {900 << 20}});
    CHECK(plan.optimal);
    CHECK(plan.communication < plan.baseline.value());
  }
}

TEST_CASE("ONNX models' computed weights are constants of their published sizes") {
  if (!HAS_ONNX) return skip("this build has no ONNX");
  struct Published {
    std::string name;
    std::size_t other_nodes;
    Bytes weights;
    Bytes largest;
  };
  for (const Published& model : {Published{"squeezenet", 105 - 39, 4'939'424, 2'048'000},
                                 Published{"shufflenet", 446 - 243, 5'680'128, 2'176'000},
                                 Published{"inception_v1", 237 - 93, 27'989'920, 4'096'000},
                                 Published{"densenet121", 1746 - 836, 32'581'536, 4'096'000},
                                 Published{"resnet50", 415 - 239, 102'433'440, 9'437'184},
                                 Published{"vgg19", 82 - 36, 574'668'448, 411'041'792}}) {
    const auto path = shared_file("dags/light_" + model.name + ".onnx");
    if (!path) return;
    INFO(model.name);
    const Graph graph = Model::read(*path, {.count_overhead = false}).graph();
    Bytes weights = 0;
    Bytes largest = 0;
    for (const Tensor& tensor : graph.tensors) {
      if (tensor.kind != TensorKind::constant) continue;
      weights += tensor.bytes;
      largest = std::max(largest, tensor.bytes);
    }
    CHECK(graph.operations.size() <= model.other_nodes);  // Some only reshape a weight.
    CHECK(weights >= model.weights);
    CHECK(weights <= model.weights + 16384);  // A few small ones are stored.
    CHECK(largest == model.largest);
    const Plan plan = split(graph, {.memory = {largest + weights / 8 + (10 << 20)}});
    CHECK(plan.optimal);
  }
}
