#pragma once
#include <rondo/partition/dag/pipeline/stored_plan.hpp>

namespace rondo::dag::detail {

/// In place of a part's number.
inline constexpr int kCaller = -1;

/// What one loaded part says that it takes and gives.
struct Signature {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

/// All that one part, or the caller, gets from another for each batch.
struct Route {
  int maker = 0;
  int reader = 0;
  bool is_state = false;  ///< It is of the batch before, so the maker may come after the reader.
  std::vector<std::string> names{};  ///< As the reader calls them.
};

/// Which tensors go where. Every rank works out the same.
struct Wiring {
  /// `patterns` is `PipelineOptions::state`. Throws `Code::invalid_argument` if that does not suit
  /// the model, and `Code::bad_input` if the plan does not suit its parts.
  Wiring(const StoredPlan& plan, const std::vector<Signature>& parts,
         const std::map<std::string, std::string>& patterns);

  /// Every part has one to the caller, and those come in the order of the parts.
  std::vector<Route> routes;
  std::vector<Port> inputs;  ///< The model's.
  struct Feedback {
    std::string output;
    int part;
  };
  std::map<std::string, Feedback> state;  ///< By the input's name.
};

}  // namespace rondo::dag::detail
