#include <rondo/partition/graph/columns/rows.hpp>
#include <rondo/partition/graph/columns/weights.hpp>
#include <rondo/partition/graph/sample/plan.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

namespace rondo::graph::detail {

SamplePlan::SamplePlan(const Catalog& catalog, const SampleOptions& options)
    : replace(options.replace), induced(options.induced) {
  const Part& part = catalog.parts()[0];
  std::size_t count = options.fanouts.size();
  for (const auto& [type, fanouts] : options.fanouts_by_type) {
    part.edges({type.source, type.relation, type.destination});
    count = std::max(count, fanouts.size());
  }
  hops.resize(count);

  WeightChoice choice(options.edge_weights);
  for (std::size_t relation = 0; relation < catalog.relations().size(); ++relation) {
    const EdgeType& type = catalog.relations()[relation].type;
    const auto own = options.fanouts_by_type.find(type);
    const auto& fanouts = own != options.fanouts_by_type.end() ? own->second : options.fanouts;
    if (fanouts.empty() && count > 0) {
      throw Error(Code::invalid_argument, fmt::format("the {} have no fan-outs", to_string(type)));
    }
    if (fanouts.size() != count) {
      throw Error(Code::invalid_argument,
                  fmt::format("the {} have fan-outs for {} hops, and others for {}",
                              to_string(type), fanouts.size(), count));
    }
    const EdgePart& edges = part.edges(type);
    std::optional<std::size_t> weight;
    if (edges.features)
      weight = choice.among(type, format_of(*edges.features), edges.feature_names);
    for (std::size_t hop = 0; hop < count; ++hop) {
      if (fanouts[hop] < -1) {
        throw Error(Code::invalid_argument,
                    fmt::format("a fan-out is a count, or -1 for all, and not {}", fanouts[hop]));
      }
      hops[hop].push_back({relation, fanouts[hop], replace, weight});
    }
  }
  if (const auto fault = choice.fault()) throw Error(Code::invalid_argument, *fault);
}

}  // namespace rondo::graph::detail
