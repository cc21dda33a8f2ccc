#pragma once
#include <rondo/collectives/communicator.hpp>
#include <rondo/partition/graph/subgraph.hpp>
#include <rondo/runtime/task.hpp>

namespace rondo::graph {

namespace detail {
class Service;
struct SamplePlan;
}  // namespace detail

struct ServiceOptions {
  /// The most memory for the rows of other ranks' nodes. Those that are wanted most are kept.
  std::size_t cache_bytes = 0;
  /// Whether samples have their nodes' names, if the parts do.
  bool names = false;
};

/// A partitioned graph that any rank can sample at any time. Each part has an actor, which answers
/// for it beside whatever else its rank does. Copies share one service, and can be used and make
/// their tasks on any thread.
class GraphService {
 public:
  /// Every rank calls it, each with one part or more, which together are the whole graph. The parts
  /// need `by = End::destination` and `csr`. They are not copied, and must not change. If anything
  /// is wrong with them, every rank throws the same `Error`, whose `operation()` is `kOperation`.
  static Task<GraphService> start(Communicator world, std::vector<Part> parts,
                                  ServiceOptions options = {});
  static Task<GraphService> start(Communicator world, const Part& part,
                                  ServiceOptions options = {});
  /// Each rank maps a run of a store's parts. Their numbers differ by one at most.
  static Task<GraphService> start(Communicator world, std::string folder,
                                  ServiceOptions options = {});

  /// This rank's, in order.
  const std::vector<Part>& parts() const noexcept;
  Traffic traffic() const noexcept;

  /// Says that this rank will sample no more, serves until every other has said so or is gone, and
  /// stops the actors. It has no timeout. A program that returns without it stops them at once.
  Task<> close() const;

 private:
  friend class NeighborSampler;
  explicit GraphService(std::shared_ptr<detail::Service> service) : service_(std::move(service)) {}
  static Task<GraphService> start_with(Communicator world, std::function<std::vector<Part>()> find,
                                       ServiceOptions options);

  std::shared_ptr<detail::Service> service_;
};

/// Samples the neighbourhoods of nodes, as GraphSAGE does. Any number of samples may be under way.
class NeighborSampler {
 public:
  /// Throws `Code::invalid_argument` for options that do not fit the graph.
  NeighborSampler(const GraphService& service, const SampleOptions& options);

  /// The same graph, options, seeds and `random_seed` give the same subgraph. The seeds may be any
  /// rank's nodes, and are copied at once. A seed that repeats gets a row each time, with the
  /// same edges.
  ///
  /// Throws `Code::invalid_argument` for a node that does not exist, `Code::bad_input` for a wrong
  /// weight or a damaged part, and an error that names the rank if one that it needs is gone or is
  /// late beyond the job's timeout.
  Task<Subgraph> sample(std::span<const NodeId> seeds, std::uint64_t random_seed,
                        std::string_view type = {}) const;
  /// The same for seeds of several types.
  Task<Subgraph> sample(const std::map<std::string, std::vector<NodeId>>& seeds,
                        std::uint64_t random_seed) const;

 private:
  std::shared_ptr<detail::Service> service_;
  std::shared_ptr<const detail::SamplePlan> plan_;
};

}  // namespace rondo::graph
