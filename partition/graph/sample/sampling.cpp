#include <rondo/partition/graph/sample/row_copies.hpp>
#include <rondo/partition/graph/sample/sampling.hpp>
#include <rondo/runtime/offload.hpp>

namespace rondo::graph::detail {
namespace {

class Sampling {
 public:
  explicit Sampling(Service& service) : service_(service), catalog_(service.catalog()) {}

  Task<Subgraph> run(const SamplePlan& plan, const Seeds& seeds, std::uint64_t random_seed) {
    Neighborhood neighborhood(catalog_, plan, seeds, random_seed);
    while (true) {
      const auto steps = co_await offload([&] { return neighborhood.advance(); });
      if (!steps) break;
      co_await draw(*steps);
    }
    Subgraph subgraph;
    co_await offload([&] {
      subgraph = neighborhood.assemble(service_.recycler());
      for (auto& [type, nodes] : subgraph.node_types) route(neighborhood, nodes.nodes, nodes);
      for (auto& [type, edges] : subgraph.edge_types) route(neighborhood, edges.edges, edges);
    });
    co_await fill();
    co_return subgraph;
  }

 private:
  /// The arrays of one set, and where their rows are to come from.
  struct Filling {
    std::vector<Array> outputs;
    Routing routing;
  };

  /// An answer of rows is about this long. So it is still cached as it is copied, and delays no
  /// other.
  static constexpr std::size_t kAnswerBytes = std::size_t{1} << 20U;

  bool is_own(const Wanted& wanted) const { return catalog_.find(wanted.part) != nullptr; }

  Task<> draw(std::span<Step> steps) {
    std::vector<Task<>> tasks;
    for (Step& step : steps) {
      for (std::size_t owner = 0; owner < step.answers.size(); ++owner) {
        if (!is_own(step.routing.by_owner[owner])) tasks.push_back(draw_remote(step, owner));
      }
    }
    tasks.push_back(offload([this, steps] {
      for (Step& step : steps) {
        for (std::size_t owner = 0; owner < step.answers.size(); ++owner) {
          const Wanted& wanted = step.routing.by_owner[owner];
          if (!is_own(wanted)) continue;
          step.answers[owner] = draw_edges(catalog_, wanted.part, step.rule, wanted.ids);
        }
      }
    }));
    return when_all(std::move(tasks));
  }

  Task<> draw_remote(Step& step, std::size_t owner) {
    const Wanted& wanted = step.routing.by_owner[owner];
    step.answers[owner] = co_await service_.ask_for_edges(wanted.part, step.rule, wanted.ids);
  }

  /// Adds the filling of the next set, less what its cache has.
  template <class Holder>
  void route(const Neighborhood& neighborhood, const Array& ids, const Holder& holder) {
    const std::size_t set = fillings_.size();
    Filling& filling = fillings_.emplace_back();
    if (catalog_.sets()[set].row_bytes == 0) return;
    for (const Array* array : row_arrays(holder)) filling.outputs.push_back(*array);
    filling.routing = Routing(catalog_.sets()[set].book, ids.values<std::int64_t>(),
                              neighborhood.may_repeat(set));
    for (Wanted& wanted : filling.routing.by_owner) {
      if (is_own(wanted) || service_.cache(set) == nullptr) continue;
      const std::size_t before = wanted.ids.size();
      service_.cache(set)->take(wanted, filling.outputs);
      service_.count_cached(before - wanted.ids.size());
    }
  }

  template <class Visit>
  void for_each_owner(Visit visit) {
    for (std::size_t set = 0; set < fillings_.size(); ++set) {
      for (const Wanted& wanted : fillings_[set].routing.by_owner) visit(set, wanted);
    }
  }

  Task<> fill() {
    std::vector<Task<>> tasks;
    for_each_owner([&](std::size_t set, const Wanted& wanted) {
      const std::size_t most = kAnswerBytes / catalog_.sets()[set].row_bytes + 1;
      for (std::size_t first = 0; !is_own(wanted) && first < wanted.ids.size(); first += most) {
        tasks.push_back(fill_remote(set, wanted, first, std::min(most, wanted.ids.size() - first)));
      }
    });
    tasks.push_back(offload([this] {
      for_each_owner([this](std::size_t set, const Wanted& wanted) {
        if (is_own(wanted)) copy_own_rows(catalog_.sets()[set], wanted, fillings_[set].outputs);
      });
    }));
    co_await when_all(std::move(tasks));
    co_await offload([this] {
      for_each_owner([this](std::size_t set, const Wanted& wanted) {
        if (is_own(wanted) || service_.cache(set) == nullptr) return;
        service_.cache(set)->offer(wanted, fillings_[set].outputs);
      });
      for (const Filling& filling : fillings_) copy_repeats(filling.routing, filling.outputs);
    });
  }

  Task<> fill_remote(std::size_t set, const Wanted& wanted, std::size_t first, std::size_t count) {
    const ByteVector packed = co_await service_.ask_for_rows(
        wanted.part, set, std::span(wanted.ids).subspan(first, count));
    unpack_rows(packed, std::span(wanted.rows).subspan(first, count), fillings_[set].outputs);
  }

  Service& service_;
  const Catalog& catalog_;
  /// For each set.
  std::vector<Filling> fillings_;
};

}  // namespace

Task<Subgraph> sample(std::shared_ptr<Service> service, std::shared_ptr<const SamplePlan> plan,
                      Seeds seeds, std::uint64_t random_seed) {
  service->check_open();
  Sampling sampling(*service);
  co_return co_await sampling.run(*plan, seeds, random_seed);
}

}  // namespace rondo::graph::detail
