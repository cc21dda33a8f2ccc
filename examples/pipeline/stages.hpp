#pragma once
#include <cstdint>
#include <string>
#include <vector>

/// A tensor that passes between parts.
struct Route {
  std::string name;
  std::uint64_t bytes = 0;
  std::vector<int> to;
};

struct StagePlan {
  std::size_t receives = 0;  ///< Tensors a batch, from other stages.
  std::vector<Route> sends;
};

struct PipelinePlan {
  std::vector<StagePlan> stages;
  std::uint64_t communication = 0;  ///< Bytes a batch.
};

/// Reads the plan.json in a folder that `rondo split` made. Throws `std::runtime_error`.
PipelinePlan read_plan(const std::string& folder);
