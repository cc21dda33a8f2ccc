#include <rondo/partition/graph/cut/mincut/bisection/bisection.hpp>
#include <rondo/partition/graph/cut/mincut/levels/builder.hpp>
#include <rondo/partition/graph/cut/mincut/levels/ratings.hpp>

#include <numeric>

namespace rondo::graph::detail::mincut {
namespace {

class Bisector {
 public:
  Bisector(const Graph& graph, double share, const Caps& caps, std::uint64_t seed)
      : totals_(graph.totals()),
        scales_(scales_of(totals_)),
        share_(share),
        caps_(caps),
        random_(seed) {}

  std::pair<TwoWay::Score, Sides> solve(const Graph& graph, bool finest) {
    constexpr Node kFewest = 40;
    std::vector<Node> image;
    const Node clusters = graph.rows() > kFewest ? cluster(graph, image) : graph.rows();
    TwoWay two_way(graph, finest ? caps_ : relaxed(graph), scales_, random_);
    if (clusters >= graph.rows() * 0.95) return best_growth(two_way);

    const Sides coarse = solve(contract(graph, image, clusters), false).second;
    Sides sides;
    for (const Node node : image) sides.push_back(coarse[node]);
    two_way.assign(std::move(sides));
    two_way.improve();
    return {two_way.score(), two_way.sides()};
  }

 private:
  /// Heavy nodes leave no choice under tight caps. Finer levels make up for it.
  Caps relaxed(const Graph& graph) const {
    Caps caps = caps_;
    const Numbers heaviest = graph.heaviest();
    for (int i = 0; i < graph.constraints; ++i) {
      for (const int side : {0, 1}) {
        const double due = static_cast<double>(totals_[i]) * (side == 0 ? share_ : 1 - share_);
        caps[side][i] = std::max(caps[side][i], static_cast<std::int64_t>(due) + heaviest[i]);
      }
    }
    return caps;
  }

  std::pair<TwoWay::Score, Sides> best_growth(TwoWay& two_way) {
    constexpr int kGrowths = 8;
    std::pair<TwoWay::Score, Sides> best;
    for (int growth = 0; growth < kGrowths; ++growth) {
      two_way.grow(growth % 2, growth % 2 == 0 ? share_ : 1 - share_);
      two_way.improve();
      if (growth == 0 || two_way.score() < best.first) best = {two_way.score(), two_way.sides()};
    }
    return best;
  }

  /// One round of label propagation, after which lone nodes that like the same cluster meet. Gives
  /// how many clusters there are, and fills `image` with their numbers.
  Node cluster(const Graph& graph, std::vector<Node>& image) {
    const Node nodes = graph.rows();
    // A cluster holds six nodes of mean size, and at most a twentieth of the graph.
    const double full = bulk(totals_, scales_) * std::min(6.0 / nodes, 0.05);
    std::vector<double> sizes;
    for (Node node = 0; node < nodes; ++node) sizes.push_back(bulk(graph.load(node), scales_));
    std::vector<double> totals = sizes;
    std::vector<std::uint8_t> alone(nodes, 1);
    std::vector<Node> liked(nodes, 0);
    image.resize(nodes);
    std::iota(image.begin(), image.end(), 0);
    const auto join = [&](Node node, Node label) {
      totals[image[node]] -= sizes[node];
      totals[image[node] = label] += sizes[node];
      alone[node] = alone[label] = 0;
    };

    const std::vector<Node> order = in_random_order(nodes, random_);
    for (const Node node : order) {
      if (alone[node] == 0) continue;
      ratings_.reset(graph.degree(node));
      graph.for_arcs(node, [&](Node head, Weight weight) { ratings_.add(image[head], weight); });
      const std::uint64_t salt = random_();
      const auto fits = [&](const Ratings::Entry& to) {
        return totals[to.key] + sizes[node] <= full;
      };
      if (const Ratings::Entry* const best = ratings_.best(salt, fits)) {
        join(node, best->key);
      } else if (const Ratings::Entry* const any =
                     ratings_.best(salt, [](auto&) { return true; })) {
        liked[node] = any->key + 1;
      }
    }
    std::vector<std::optional<Node>> open(nodes + 1);
    for (const Node node : order) {
      if (alone[node] == 0) continue;
      std::optional<Node>& label = open[liked[node]];
      if (label && totals[*label] + sizes[node] <= full) {
        join(node, *label);
      } else {
        label = node;
      }
    }

    std::vector<Node> numbers(nodes + 1);
    for (const Node label : image) numbers[label + 1] = 1;
    std::partial_sum(numbers.begin(), numbers.end(), numbers.begin());
    for (Node& label : image) label = numbers[label];
    return numbers.back();
  }

  static Graph contract(const Graph& fine, const std::vector<Node>& image, Node clusters) {
    Numbers room(clusters);
    Numbers loads(std::size_t{clusters} * fine.constraints);
    for (Node node = 0; node < fine.rows(); ++node) {
      room[image[node]] += fine.degree(node);
      std::int64_t* sum = &loads[std::size_t{image[node]} * fine.constraints];
      for (const std::int64_t load : fine.load(node)) *sum++ += load;
    }
    RowBuilder builder(0, std::move(room), INT64_MAX, true);
    std::vector<Arc> arcs;
    for (Node node = 0; node < fine.rows(); ++node, arcs.clear()) {
      fine.for_arcs(node, [&](Node head, Weight weight) {
        if (image[head] != image[node]) arcs.push_back({image[node], image[head], weight});
      });
      builder.add(arcs);
    }
    Graph coarse = builder.finish();
    coarse.constraints = fine.constraints;
    coarse.loads = std::move(loads);
    return coarse;
  }

  Numbers totals_;
  std::vector<double> scales_;
  double share_;
  const Caps& caps_;
  std::mt19937_64 random_;
  Ratings ratings_;
};

}  // namespace

Sides bisect(const Graph& graph, double share, const Caps& caps, int tries, std::uint64_t seed) {
  Bisector bisector(graph, share, caps, seed);
  auto best = bisector.solve(graph, true);
  for (int attempt = 1; attempt < tries && best.first != TwoWay::Score(); ++attempt) {
    auto other = bisector.solve(graph, true);
    if (other.first < best.first) best = std::move(other);
  }
  return std::move(best.second);
}

}  // namespace rondo::graph::detail::mincut
