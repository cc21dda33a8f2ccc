// The small inputs of cases/graph_inputs.json in the shared folder, through the command.
#include <rondo/partition/graph/store.hpp>

#include <cmath>
#include <nlohmann/json.hpp>

#include "jobs.hpp"
#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/shared_data.hpp"

using namespace rondo::test;

namespace {

nlohmann::json row_as_json(const rondo::graph::Array& rows, std::int64_t row) {
  const rondo::graph::Array one = rows.slice(row, 1);
  if (rows.type() == rondo::graph::DType()) return values_of<std::int64_t>(one);
  nlohmann::json values = nlohmann::json::array();
  for (const double value : one.values<double>()) {
    values.push_back(std::isnan(value) ? nlohmann::json() : nlohmann::json(value));
  }
  return values;
}

/// In the shape of a case. Its one part has the edges in their order.
nlohmann::json store_as_json(const std::string& folder) {
  const rondo::graph::Part part = rondo::graph::Store(folder).load_part(0);
  nlohmann::json found;
  const rondo::graph::EdgePart& edges = part.edges();
  for (std::int64_t i = 0; i < edges.book.total(); ++i) {
    found["edges"].push_back(
        nlohmann::json::array({part.name(edges.sources()[i]), part.name(edges.destinations()[i])}));
    if (edges.features) found["edge_features"].push_back(row_as_json(*edges.features, i));
  }
  for (std::int64_t id = 0; part.nodes().features && id < part.nodes().book.total(); ++id) {
    found["node_features"][part.name(id)] = row_as_json(*part.nodes().features, id);
  }
  return found;
}

}  // namespace

TEST_CASE("each known input is read as its verdict says, or refused with an option") {
  const auto path = shared_file("cases/graph_inputs.json");
  if (!path) return;
  const auto cases = nlohmann::json::parse(read_file(*path));
  for (const auto& entry : cases.items()) {
    const nlohmann::json& known = entry.value();
    const TemporaryFolder folder;
    for (const auto& file : known["files"].items())
      folder.write(file.key(), file.value().get<std::string>());
    std::vector<std::string> command = {program("rondo"), "partition", "-n", "2",
                                        "--parts",        "1",         "-o", "out"};
    for (const std::string argument : known["args"]) command.push_back(argument);
    const Finished job = run_process(command, {.folder = folder.path()});
    INFO(entry.key() << ": " << job.err);
    if (known["verdict"] == "refuse" || (known["verdict"] != "read" && job.code != 0)) {
      CHECK(job.code == 1);
      if (known["verdict"] != "refuse") CHECK_THAT(job.err, contains(" --"));
      continue;
    }
    REQUIRE(job.code == 0);
    nlohmann::json found = store_as_json(folder / "out");
    for (const char* key : {"edges", "edge_features", "node_features"}) {
      if (known.contains(key)) CHECK((found[key] == known[key]));
    }
  }
}
