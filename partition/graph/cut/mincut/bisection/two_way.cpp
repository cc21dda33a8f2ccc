#include <rondo/partition/graph/cut/mincut/bisection/two_way.hpp>

namespace rondo::graph::detail::mincut {

void GainQueue::set(Node node, std::int64_t gain) {
  if (places_[node] != kAbsent) return sift(places_[node], {gain, node});
  heap_.emplace_back();
  sift(heap_.size() - 1, {gain, node});
}

Node GainQueue::pop() {
  const Node node = top();
  const Entry last = heap_.back();
  heap_.pop_back();
  if (!heap_.empty()) sift(0, last);
  places_[node] = kAbsent;
  return node;
}

void GainQueue::clear() {
  for (const Entry& entry : heap_) places_[entry.node] = kAbsent;
  heap_.clear();
}

void GainQueue::sift(std::size_t place, Entry entry) {
  const auto take_from = [&](std::size_t other) {
    heap_[place] = heap_[other];
    places_[heap_[place].node] = static_cast<Node>(place);
    place = other;
  };
  while (place > 0 && heap_[(place - 1) / 2].gain <= entry.gain) take_from((place - 1) / 2);
  for (std::size_t child = 2 * place + 1; child < heap_.size(); child = 2 * place + 1) {
    if (child + 1 < heap_.size() && heap_[child + 1].gain > heap_[child].gain) ++child;
    if (heap_[child].gain <= entry.gain) break;
    take_from(child);
  }
  heap_[place] = entry;
  places_[entry.node] = static_cast<Node>(place);
}

std::vector<Node> in_random_order(Node count, std::mt19937_64& random) {
  // std::shuffle is not the same in every library.
  std::vector<Node> order(count);
  for (Node node = 0; node < count; ++node) {
    order[node] = node;
    std::swap(order[node], order[random() % (node + 1)]);
  }
  return order;
}

TwoWay::TwoWay(const Graph& graph, Caps caps, const std::vector<double>& scales,
               std::mt19937_64& random)
    : graph_(graph),
      caps_(std::move(caps)),
      scales_(scales),
      random_(random),
      gains_(graph.rows()),
      strengths_(graph.rows()),
      queues_{GainQueue(graph.rows()), GainQueue(graph.rows())} {}

void TwoWay::assign(Sides sides) {
  sides_ = std::move(sides);
  loads_.fill(Numbers(graph_.constraints));
  cut_ = 0;
  for (Node node = 0; node < graph_.rows(); ++node) {
    for (int i = 0; i < graph_.constraints; ++i) loads_[sides_[node]][i] += graph_.load(node)[i];
    std::int64_t all = 0;
    std::int64_t across = 0;
    graph_.for_arcs(node, [&](Node head, Weight weight) {
      all += weight;
      across += (sides_[head] ^ sides_[node]) * std::int64_t{weight};
    });
    strengths_[node] = all;
    gains_[node] = 2 * across - all;
    cut_ += across;
  }
  cut_ /= 2;
}

double TwoWay::overload(std::optional<Node> moved) const {
  double sum = 0;
  for (int i = 0; i < graph_.constraints; ++i) {
    const std::int64_t shift = !moved ? 0 : graph_.load(*moved)[i] * (sides_[*moved] == 0 ? 1 : -1);
    const std::int64_t over = std::max(loads_[0][i] - shift - caps_[0][i], 0L) +
                              std::max(loads_[1][i] + shift - caps_[1][i], 0L);
    sum += static_cast<double>(over) * scales_[i];
  }
  return sum;
}

void TwoWay::flip(Node node, bool queued) {
  const int side = sides_[node] ^= 1;
  for (int i = 0; i < graph_.constraints; ++i) {
    loads_[side][i] += graph_.load(node)[i];
    loads_[1 - side][i] -= graph_.load(node)[i];
  }
  cut_ -= gains_[node];
  gains_[node] = -gains_[node];
  graph_.for_arcs(node, [&](Node head, Weight weight) {
    gains_[head] += (sides_[head] == side ? -2 : 2) * std::int64_t{weight};
    if (queued && locked_[head] == 0) queues_[sides_[head]].set(head, gains_[head]);
  });
}

void TwoWay::grow(int side, double share) {
  assign(Sides(graph_.rows(), 1 - side));
  locked_.assign(graph_.rows(), 0);
  const double wanted = bulk(loads_[1 - side], scales_) * share;
  GainQueue& border = queues_[1 - side];
  std::vector<Node> seeds = in_random_order(graph_.rows(), random_);
  while (!seeds.empty() && bulk(loads_[side], scales_) < wanted) {
    const Node node = border.empty() ? seeds.back() : border.pop();
    if (node == seeds.back()) seeds.pop_back();
    if (std::exchange(locked_[node], 1) == 0 && overload(node) <= overload()) flip(node, true);
  }
  border.clear();
}

void TwoWay::improve() {
  constexpr int kMostPasses = 8;
  for (int passes = 0; passes < kMostPasses && pass();) ++passes;
}

/// The node that gains most, of those at the queues' heads that would not add to the overload.
std::optional<Node> TwoWay::next_move() {
  const double now = overload();
  while (!queues_[0].empty() || !queues_[1].empty()) {
    std::optional<std::pair<bool, std::int64_t>> best;
    int best_side = 0;
    for (const int side : {0, 1}) {
      if (queues_[side].empty()) continue;
      const Node node = queues_[side].top();
      const double then = overload(node);
      const std::pair merit(then < now, gains_[node]);
      if (then > now || (best && merit <= *best)) continue;
      best = merit;
      best_side = side;
    }
    if (best) return queues_[best_side].pop();
    for (GainQueue& queue : queues_) {
      if (!queue.empty()) locked_[queue.pop()] = 1;
    }
  }
  return std::nullopt;
}

/// Moves each node at most once, through losses too, and goes back to the best that it has seen.
bool TwoWay::pass() {
  const Score start = score();
  locked_.assign(graph_.rows(), 0);
  for (const Node node : in_random_order(graph_.rows(), random_)) {
    const bool on_border = gains_[node] > -strengths_[node] || strengths_[node] == 0;
    if (on_border || start.first > 0) queues_[sides_[node]].set(node, gains_[node]);
  }
  const std::size_t patience = std::clamp<std::size_t>(graph_.rows() / 20, 25, 200);
  Score best = start;
  std::vector<Node> since_best;
  while (since_best.size() < patience) {
    const std::optional<Node> node = next_move();
    if (!node) break;
    locked_[since_best.emplace_back(*node)] = 1;
    flip(*node, true);
    if (score() >= best) continue;
    best = score();
    since_best.clear();
  }
  for (; !since_best.empty(); since_best.pop_back()) flip(since_best.back(), false);
  for (GainQueue& queue : queues_) queue.clear();
  return best < start;
}

}  // namespace rondo::graph::detail::mincut
