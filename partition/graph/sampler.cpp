#include <rondo/partition/graph/sample/sampling.hpp>
#include <rondo/partition/graph/sampler.hpp>
#include <rondo/partition/graph/store.hpp>

namespace rondo::graph {

Task<GraphService> GraphService::start_with(Communicator world,
                                            std::function<std::vector<Part>()> find,
                                            ServiceOptions options) {
  co_return GraphService(co_await detail::Service::start(std::move(world), std::move(find),
                                                         options.cache_bytes, options.names));
}

Task<GraphService> GraphService::start(Communicator world, std::vector<Part> parts,
                                       ServiceOptions options) {
  return start_with(std::move(world), [parts = std::move(parts)] { return parts; }, options);
}

Task<GraphService> GraphService::start(Communicator world, const Part& part,
                                       ServiceOptions options) {
  return start(std::move(world), std::vector{part}, options);
}

Task<GraphService> GraphService::start(Communicator world, std::string folder,
                                       ServiceOptions options) {
  auto load = [folder = std::move(folder), rank = world.rank(), ranks = world.size()] {
    const Store store(folder);
    const RangeBook runs = RangeBook::even(store.summary().parts(), ranks);
    std::vector<Part> parts;
    for (auto part = runs.begin(rank); part < runs.end(rank); ++part) {
      parts.push_back(store.load_part(static_cast<int>(part)));
    }
    return parts;
  };
  return start_with(std::move(world), std::move(load), options);
}

const std::vector<Part>& GraphService::parts() const noexcept {
  return service_->catalog().parts();
}

Traffic GraphService::traffic() const noexcept { return service_->traffic(); }

Task<> GraphService::close() const { return detail::Service::close(service_); }

NeighborSampler::NeighborSampler(const GraphService& service, const SampleOptions& options)
    : service_(service.service_),
      plan_(std::make_shared<detail::SamplePlan>(service_->catalog(), options)) {}

Task<Subgraph> NeighborSampler::sample(std::span<const NodeId> seeds, std::uint64_t random_seed,
                                       std::string_view type) const {
  detail::Seeds by_type;
  by_type[std::string(type)].assign(seeds.begin(), seeds.end());
  return detail::sample(service_, plan_, std::move(by_type), random_seed);
}

Task<Subgraph> NeighborSampler::sample(const std::map<std::string, std::vector<NodeId>>& seeds,
                                       std::uint64_t random_seed) const {
  return detail::sample(service_, plan_, seeds, random_seed);
}

}  // namespace rondo::graph
