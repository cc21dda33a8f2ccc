#pragma once
#include <rondo/partition/graph/shuffle/context.hpp>
#include <rondo/partition/graph/shuffle/outputs.hpp>
#include <rondo/partition/graph/store/manifest.hpp>

namespace rondo::graph::detail {

/// Has `fill` make each rank's arrays and complete `manifest`, and then makes them the store at
/// `folder`. If that fails, nothing is left. `inputs` are files that must survive.
Task<> write_store(Context& context, const std::string& folder,
                   const std::vector<std::string>& inputs, Manifest& manifest,
                   std::function<Task<>(Outputs&)> fill);

}  // namespace rondo::graph::detail
