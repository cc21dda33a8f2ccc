#include "stages.hpp"

#include <fstream>
#include <nlohmann/json.hpp>

PipelinePlan read_plan(const std::string& folder) try {
  std::ifstream file(folder + "/plan.json");
  if (!file) throw std::runtime_error("cannot open it");
  const auto json = nlohmann::json::parse(file);
  if (json.at("format") != "rondo-plan") throw std::runtime_error("it is not a plan of rondo's");
  if (const int version = json.at("format_version"); version > 1) {
    throw std::runtime_error("it is of format version " + std::to_string(version) +
                             ", and this program reads only up to 1");
  }

  const auto& parts = json.at("parts");
  PipelinePlan plan{std::vector<StagePlan>(parts.size()), json.at("communication")};
  for (int k = 0; k < std::ssize(parts); ++k) {
    for (const auto& output : parts.at(k).at("outputs")) {
      const Route route{output.at("name"), output.at("bytes"), output.at("to")};
      for (const int receiver : route.to) {
        if (receiver <= k) throw std::runtime_error(route.name + " goes backwards");
        ++plan.stages.at(receiver).receives;
      }
      if (!route.to.empty()) plan.stages[k].sends.push_back(route);
    }
  }
  return plan;
} catch (const std::exception& error) {
  throw std::runtime_error(folder + "/plan.json: " + error.what());
}
