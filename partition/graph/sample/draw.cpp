#include <rondo/partition/graph/columns/rows.hpp>
#include <rondo/partition/graph/sample/draw.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace rondo::graph::detail {
namespace {

/// SplitMix64. Each node has a generator of its own, and the standard ones are slow to seed.
class NodeRandom {
 public:
  NodeRandom(std::uint64_t seed, NodeId node) : state_(node) { state_ = next() ^ seed; }

  std::int64_t below(std::int64_t count) {
    return static_cast<std::int64_t>(static_cast<__uint128_t>(next()) * count >> 64U);
  }
  /// Above 0, and below 1.
  double fraction() { return (static_cast<double>(next() >> 12U) + 0.5) * 0x1p-52; }

 private:
  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30U) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27U) * 0x94D049BB133111EB;
    return bits ^ bits >> 31U;
  }

  std::uint64_t state_;
};

/// First picks places in the CSR for all nodes, and then reads them. In a big graph each read
/// misses the caches, and that way many are under way at once.
class EdgeDrawer {
 public:
  EdgeDrawer(const Part& part, const EdgeType& type, const DrawRule& rule)
      : part_(part), type_(type), edges_(part.edges(type)), rule_(rule) {}

  Drawn draw(std::span<const NodeId> nodes) {
    const auto indptr = edges_.csr->indptr.values<std::int64_t>();
    const NodeId first_node = part_.nodes(type_.destination).book.begin(part_.index);
    Numbers ends(nodes.size());
    picks_.reserve(nodes.size() * std::clamp(rule_.fanout, 0, kUsualFanout));
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (i + kAhead < nodes.size()) __builtin_prefetch(&indptr[nodes[i + kAhead] - first_node]);
      const std::int64_t first = indptr[nodes[i] - first_node];
      const std::int64_t last = indptr[nodes[i] - first_node + 1];
      if (first < 0 || last < first || last > edges_.csr->indices.rows()) refuse_csr();
      NodeRandom random(rule_.seed, nodes[i]);
      if (last > first && rule_.weight) {
        pick_by_weight(first, last - first, random);
      } else if (last > first) {
        pick_alike(first, last - first, random);
      }
      ends[i] = std::ssize(picks_);
    }
    Numbers sources = sources_of_picks();
    return {std::move(ends), std::move(sources), std::move(picks_)};
  }

 private:
  static constexpr std::size_t kAhead = 64;
  static constexpr int kUsualFanout = 32;

  bool takes_all(std::int64_t count) const {
    return rule_.fanout < 0 || (!rule_.replace && count <= rule_.fanout);
  }

  void pick_alike(std::int64_t first, std::int64_t count, NodeRandom& random) {
    const bool all = takes_all(count);
    picks_.resize(picks_.size() + (all ? count : rule_.fanout));
    const auto picks = std::span(picks_).last(all ? count : rule_.fanout);
    if (all) return std::iota(picks.begin(), picks.end(), first);
    if (rule_.replace) {
      for (std::int64_t& pick : picks) pick = first + random.below(count);
      return;
    }
    // Floyd's method.
    if (std::ssize(taken_) < count) taken_.resize(count);
    std::int64_t spare = count - rule_.fanout;
    for (std::int64_t& pick : picks) {
      const std::int64_t drawn = random.below(spare + 1);
      const std::int64_t place = taken_[drawn] != 0 ? spare : drawn;
      taken_[place] = 1;
      pick = first + place;
      ++spare;
    }
    for (const std::int64_t pick : picks) taken_[pick - first] = 0;
  }

  void pick_by_weight(std::int64_t first, std::int64_t count, NodeRandom& random) {
    read_weights(first, count);
    if (candidates_.empty()) return;
    if (rule_.replace && rule_.fanout >= 0) {
      const double most = std::ranges::max(candidates_).first;
      double sum = 0;
      for (auto& [weight, place] : candidates_) weight = sum += weight / most;
      for (int i = 0; i < rule_.fanout; ++i) {
        const Candidate point{random.fraction() * sum, -1};
        picks_.push_back(std::ranges::lower_bound(candidates_, point)->second);
      }
      return;
    }
    if (!takes_all(std::ssize(candidates_))) {
      // Efraimidis and Spirakis: the first to ring of clocks whose rates are the weights.
      for (auto& [weight, place] : candidates_) weight = -std::log(random.fraction()) / weight;
      std::ranges::partial_sort(candidates_, candidates_.begin() + rule_.fanout);
      candidates_.resize(rule_.fanout);
    }
    for (const auto& [weight, place] : candidates_) picks_.push_back(place);
  }

  /// Makes candidates of the edges that weigh anything.
  void read_weights(std::int64_t first, std::int64_t count) {
    const Array& features = *edges_.features;
    const auto rows = edges_.csr->edges.values<std::int64_t>().subspan(first, count);
    if (first_outside(rows, features.rows()) < rows.size()) refuse_csr();
    const std::size_t width = features.type().bytes;
    const auto elements = room_in(elements_, count * width);
    const std::byte* const column = features.bytes().data() + *rule_.weight * width;
    for (std::int64_t i = 0; i < count; ++i) {
      copy_row(&elements[i * width], column + rows[i] * features.row_bytes(), width);
    }
    weights_.resize(count);
    to_reals({features.type(), {}}, elements, 0, weights_);
    candidates_.clear();
    for (std::int64_t i = 0; i < count; ++i) {
      if (!std::isfinite(weights_[i]) || weights_[i] < 0) {
        throw Error(Code::bad_input,
                    fmt::format("row {} of the {} in part {} weighs {}, but a weight is a finite "
                                "number from 0 up",
                                rows[i], to_string(type_), part_.index, weights_[i]));
      }
      if (weights_[i] > 0) candidates_.emplace_back(weights_[i], first + i);
    }
  }

  /// Turns the picks into the ids of their edges too.
  Numbers sources_of_picks() {
    const auto indices = edges_.csr->indices.values<std::int64_t>();
    const auto rows = edges_.csr->edges.values<std::int64_t>();
    const auto halo = edges_.csr->halo.values<NodeId>();
    const RangeBook& book = part_.nodes(type_.source).book;
    const NodeId first_node = book.begin(part_.index);
    const std::int64_t own = book.size(part_.index);
    const std::int64_t first_edge = edges_.book.begin(part_.index);

    Numbers sources(picks_.size());
    for (std::size_t i = 0; i < picks_.size(); ++i) {
      if (i + kAhead < picks_.size()) {
        __builtin_prefetch(&indices[picks_[i + kAhead]]);
        __builtin_prefetch(&rows[picks_[i + kAhead]]);
      }
      sources[i] = indices[picks_[i]];
      picks_[i] = rows[picks_[i]];
    }
    if (first_outside(sources, own + halo.size()) < sources.size() ||
        first_outside(picks_, rows.size()) < picks_.size()) {
      refuse_csr();
    }
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const std::int64_t ahead = sources[std::min(i + kAhead, sources.size() - 1)];
      __builtin_prefetch(halo.data() + std::max(ahead - own, 0L));
      sources[i] = sources[i] < own ? first_node + sources[i] : halo[sources[i] - own];
    }
    for (std::int64_t& edge : picks_) edge += first_edge;
    if (first_outside(sources, book.total()) < sources.size()) refuse_csr();
    return sources;
  }

  [[noreturn]] void refuse_csr() const {
    throw Error(Code::bad_input, fmt::format("in part {}, the CSR of the {} is damaged",
                                             part_.index, to_string(type_)));
  }

  /// A weight, or what has been made of it, and a place in the CSR.
  using Candidate = std::pair<double, std::int64_t>;

  const Part& part_;
  const EdgeType& type_;
  const EdgePart& edges_;
  const DrawRule rule_;
  Numbers picks_;
  std::vector<std::uint16_t> taken_;
  ByteVector elements_;
  std::vector<double> weights_;
  std::vector<Candidate> candidates_;
};

}  // namespace

Drawn draw_edges(const Catalog& catalog, int part, const DrawRule& rule,
                 std::span<const NodeId> nodes) {
  return EdgeDrawer(*catalog.find(part), catalog.relations().at(rule.relation).type, rule)
      .draw(nodes);
}

}  // namespace rondo::graph::detail
