#include <rondo/partition/dag/io/source.hpp>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace rondo::dag::detail {

void apply_times(Graph& graph, const std::filesystem::path& report) {
  std::multimap<std::string, Operation*> untimed;
  for (Operation& operation : graph.operations) untimed.emplace(operation.name, &operation);
  read_document(report, "rondo-report", [&](const nlohmann::json& json) {
    for (const nlohmann::json& stage : json.at("stages")) {
      const double seconds = stage.at("fastest_seconds");
      if (!(seconds > 0 && seconds < 1e6)) throw std::runtime_error("a stage has run no batch");
      std::vector<Operation*> operations;
      double work = 0;
      for (const std::string name : stage.at("operations")) {
        const auto found = untimed.extract(name);
        if (!found) throw std::runtime_error("it is of another model, which has " + name);
        work += static_cast<double>(operations.emplace_back(found.mapped())->work) + 1;
      }
      for (Operation* operation : operations) {
        const double share = (static_cast<double>(operation->work) + 1) / work;
        operation->work = static_cast<std::uint64_t>(std::max(1e9 * seconds * share, 1.0));
      }
    }
    if (untimed.empty()) return;
    throw std::runtime_error("it is of another model, which lacks " + untimed.begin()->first);
  });
}

}  // namespace rondo::dag::detail
