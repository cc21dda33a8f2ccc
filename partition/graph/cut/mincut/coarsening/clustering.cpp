// Size-constrained label propagation (Meyerhenke, Sanders and Schulz). Each node asks to join the
// cluster to which it has the most weight, and the rank that owns the cluster's label admits those
// that fit, in id order. A round is made of waves, each of which sees the moves of those before.
#include <rondo/partition/graph/cut/mincut/coarsening/clustering.hpp>
#include <rondo/partition/graph/cut/mincut/levels/ratings.hpp>

namespace rondo::graph::detail::mincut {
namespace {

/// The size of a full cluster. A node's size is its bulk in the same unit.
constexpr std::uint32_t kFull = 1 << 16;
constexpr std::uint32_t kMeanSize = kFull / 16;

/// What is known of a node's cluster. Its size is as of the round's start, or of the node's move.
struct Membership {
  Node label;
  std::uint32_t size;
};

/// A node that would join a cluster, or that has left it if the size is negative.
struct Petition {
  Node label;
  Node id;
  std::int32_t size;
};

struct LoneNode {
  Node liked;
  Node id;
  Membership cluster;
};

struct Admission {
  Node id;
  Membership cluster;
};

class LabelPropagation {
 public:
  LabelPropagation(Context& context, const Level& level, std::uint64_t seed)
      : context_(context), level_(level), graph_(level.graph), seed_(seed) {}

  Task<std::vector<Node>> run(const std::vector<double>& scales) {
    co_await context_.step([&] { prepare(scales); });
    co_await level_.fill_halo(context_, clusters_);
    // In the first round a node that others have joined stays, so that few are left alone. The
    // second lets every node think again. More would cut no fewer edges.
    co_await round([&](Node row) { return totals_[row] == sizes_[row]; });
    co_await learn_sizes();
    co_await level_.fill_halo(context_, clusters_);
    co_await round([](Node) { return true; });
    const std::int64_t own = std::ranges::count_if(totals_, [](auto size) { return size > 0; });
    if (co_await context_.sum(own) > level_.nodes() / 2) co_await merge_two_hops();
    co_return labels();
  }

 private:
  void prepare(const std::vector<double>& scales) {
    const auto constraints = std::ranges::count_if(scales, [](double scale) { return scale > 0; });
    const double unit = double{kMeanSize} * level_.nodes() / std::max<double>(constraints, 1);
    // More waves bound what a hub's rank is sent at once.
    const std::int64_t in_class = std::clamp<std::int64_t>(level_.nodes() >> 19, 4, 256);
    const double mean_degree = static_cast<double>(level_.arcs) / level_.nodes();
    waves_.resize(4 * in_class);
    clusters_.resize(level_.ids.size());
    sizes_.reserve(graph_.rows());
    for (Node row = 0; row < graph_.rows(); ++row) {
      const double size =
          std::clamp<double>(bulk(graph_.load(row), scales) * unit, kMeanSize / 4.0, kFull);
      cluster_of(row) = {level_.id_of(row), sizes_.emplace_back(static_cast<std::uint32_t>(size))};
      // Nodes with few edges go first, as they have the least choice.
      const double degree = graph_.degree(row) / mean_degree;
      const int rank = (degree > 0.5) + (degree > 1) + (degree > 2);
      waves_[rank * in_class + hash(seed_, level_.id_of(row)) % in_class].push_back(row);
    }
    totals_ = sizes_;
  }

  Membership& cluster_of(Node row) { return clusters_[level_.index_of(row)]; }

  std::vector<Node> labels() {
    std::vector<Node> own;
    own.reserve(graph_.rows());
    for (const Membership& cluster : level_.own(clusters_)) own.push_back(cluster.label);
    return own;
  }

  void rate(const Neighbours<Membership>& neighbours) {
    ratings_.reset(std::ssize(neighbours.values));
    neighbours.each([&](Membership cluster, Weight weight) {
      ratings_.add(cluster.label, weight, cluster.size);
    });
  }

  void petition(Node row, Node label, Outbox<Petition>& outbox) const {
    const auto size = static_cast<std::int32_t>(sizes_[row]);
    outbox[level_.book.owner(label)].push_back({label, level_.id_of(row), size});
  }

  Task<> round(std::function<bool(Node row)> may_move) {
    ++seed_;
    for (const std::vector<Node>& wave : waves_) co_await propagate(wave, may_move);
    co_await propagate({}, may_move);  // For the last departures.
  }

  Task<> propagate(std::span<const Node> wave, const std::function<bool(Node row)>& may_move) {
    std::vector<Admission> admitted;
    const auto ask = [&](Outbox<Petition>& outbox) {
      for (const Petition& left : departures_)
        outbox[level_.book.owner(left.label)].push_back(left);
      departures_.clear();
      std::vector<Node> free;
      std::ranges::copy_if(wave, std::back_inserter(free), may_move);
      graph_.for_rows(free, clusters_, [&](Node row, const Neighbours<Membership>& neighbours) {
        rate(neighbours);
        const Node own = cluster_of(row).label;
        const std::uint32_t room = kFull - sizes_[row];
        const Ratings::Entry* const best = ratings_.best(
            hash(seed_, level_.id_of(row)),
            [&](const Ratings::Entry& to) { return (to.key == own) | (to.size <= room); });
        if (best != nullptr && best->key != own) petition(row, best->key, outbox);
      });
    };
    const auto decide = [&](std::span<const Petition> petitions) {
      for (const auto& [label, id, size] : petitions) {
        if (size < 0) totals_[level_.row_of(label)] += size;
      }
      for (const auto& [label, id, size] : petitions) {
        std::uint32_t& total = totals_[level_.row_of(label)];
        if (size < 0 || total + size > kFull) continue;
        total += size;
        admitted.push_back({id, {label, 0}});
      }
      for (auto& [id, cluster] : admitted) cluster.size = totals_[level_.row_of(cluster.label)];
    };
    co_await exchange<Petition>(context_, ask, decide);
    const std::vector<Node> moved = co_await admit(admitted);
    co_await level_.update_halo(context_, clusters_, moved);
  }

  /// Gives the rows that moved, in rising order.
  Task<std::vector<Node>> admit(const std::vector<Admission>& admitted) {
    std::vector<Node> moved;
    const auto tell = [&](Outbox<Admission>& outbox) {
      for (const Admission& one : admitted) outbox[level_.book.owner(one.id)].push_back(one);
    };
    const auto move = [&](std::span<const Admission> admissions) {
      for (const auto& [id, cluster] : admissions) {
        const Node row = moved.emplace_back(level_.row_of(id));
        const Node left = std::exchange(cluster_of(row), cluster).label;
        departures_.push_back({left, id, -static_cast<std::int32_t>(sizes_[row])});
      }
      // Each rank's admissions rise, which a merge sort makes use of.
      std::ranges::stable_sort(moved);
    };
    co_await exchange<Admission>(context_, tell, move);
    co_return moved;
  }

  Task<> learn_sizes() {
    std::vector<Node> wanted;
    std::vector<std::uint32_t> sizes;
    co_await context_.step([&] {
      wanted = labels();
      sizes.resize(wanted.size());
    });
    co_await fetch<std::uint32_t>(context_, level_.book, totals_, wanted, sizes);
    for (Node row = 0; row < graph_.rows(); ++row) cluster_of(row).size = sizes[row];
  }

  /// The leaves of a hub stay alone once its cluster is full. Here, lone nodes that like the same
  /// cluster best form clusters of their own, and so do nodes with no edge.
  Task<> merge_two_hops() {
    constexpr Node kIdsThatMeet = 1024;
    co_await learn_sizes();
    // For each label, the cluster that is being filled.
    std::vector<Membership> open;
    co_await context_.step([&] { open.resize(graph_.rows(), {0, kFull}); });
    for (const std::vector<Node>& wave : waves_) {
      std::vector<Admission> admitted;
      const auto ask = [&](Outbox<LoneNode>& outbox) {
        std::vector<Node> alone;
        std::ranges::copy_if(wave, std::back_inserter(alone), [&](Node row) {
          return cluster_of(row).size == sizes_[row] && sizes_[row] <= kFull / 2;
        });
        graph_.for_rows(alone, clusters_, [&](Node row, const Neighbours<Membership>& neighbours) {
          rate(neighbours);
          const Node id = level_.id_of(row);
          const Ratings::Entry* const best = ratings_.best(seed_, [](auto&) { return true; });
          const Node liked = best != nullptr ? best->key : id - id % kIdsThatMeet;
          outbox[level_.book.owner(liked)].push_back({liked, id, cluster_of(row)});
        });
      };
      const auto group = [&](std::span<const LoneNode> nodes) {
        for (const auto& [liked, id, alone] : nodes) {
          Membership& cluster = open[level_.row_of(liked)];
          cluster.size += alone.size;
          if (cluster.size > kFull) cluster = alone;
          admitted.push_back({id, cluster});
        }
      };
      co_await exchange<LoneNode>(context_, ask, group);
      const std::vector<Node> moved = co_await admit(admitted);
      co_await level_.update_halo(context_, clusters_, moved);
      departures_.clear();
    }
  }

  Context& context_;
  const Level& level_;
  const Graph& graph_;
  std::uint64_t seed_;
  std::vector<std::vector<Node>> waves_;
  /// By index.
  std::vector<Membership> clusters_;
  /// By row: the node's size, and that of the cluster which has its id for a label.
  std::vector<std::uint32_t> sizes_;
  std::vector<std::uint32_t> totals_;
  /// They travel with the next wave.
  std::vector<Petition> departures_;
  Ratings ratings_;
};

}  // namespace

Task<std::vector<Node>> find_clusters(Context& context, const Level& level,
                                      const std::vector<double>& scales, std::uint64_t seed) {
  LabelPropagation propagation(context, level, seed);
  co_return co_await propagation.run(scales);
}

}  // namespace rondo::graph::detail::mincut
