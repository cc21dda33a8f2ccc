#include <rondo/partition/dag/search/growing_part.hpp>
#include <rondo/partition/dag/search/skeleton.hpp>

#include <algorithm>

namespace rondo::dag::detail {
namespace {

std::vector<int> steps_to_keep(const Network& network, Pruning pruning) {
  const std::vector<int> path = heaviest_path(network);
  if (pruning == Pruning::branches) return path;
  std::vector<Bytes> made;
  for (const int step : path) made.push_back(network.made_by(step));
  std::ranges::sort(made);
  const Bytes little = pruning == Pruning::light_steps ? made[made.size() / 2] / 64 : 0;

  std::vector<int> kept;
  for (int index = 0; index < network.size(); ++index) {
    const Network::Step& step = network.steps[index];
    const bool only_feeds = step.before.empty() && step.after.size() == 1 &&
                            network.steps[step.after.front()].before.size() > 1;
    const bool only_hangs = step.after.empty() && step.before.size() == 1 &&
                            network.steps[step.before.front()].after.size() > 1;
    const bool may_be_light = pruning == Pruning::light_steps || step.weight == 0;
    const bool is_light = may_be_light && network.made_by(index) <= little &&
                          (pruning == Pruning::light_steps || step.before.size() < 2);
    if (std::ranges::binary_search(path, index) || !(only_feeds || only_hangs || is_light)) {
      kept.push_back(index);
    }
  }
  return kept;
}

Graph graph_of(const Network& whole, const std::vector<int>& kept) {
  Graph graph{.count_live = whole.graph.count_live};
  for (const Network::Value& value : whole.values) {
    graph.tensors.push_back({{}, value.bytes, value.kind});
  }
  for (int index = 0; index < whole.size(); ++index) {
    const Network::Step& step = whole.steps[index];
    if (std::ranges::binary_search(kept, index)) {
      graph.operations.push_back({{}, {}, step.inputs, step.outputs, step.work, step.scratch});
      continue;
    }
    // A part that reads a missing step's output either receives it, or has that step and so all
    // that only it reads. The lesser of the two stays, as a constant.
    Bytes own = 0;
    for (const int input : step.inputs) {
      const Tensor& tensor = graph.tensors[input];
      if (is_given(tensor.kind) && whole.values[input].readers.size() == 1) own += tensor.bytes;
    }
    for (const int output : step.outputs) {
      Tensor& tensor = graph.tensors[output];
      tensor = {{}, std::min(tensor.bytes, own), TensorKind::constant};
      own -= tensor.bytes;
    }
  }
  return graph;
}

}  // namespace

std::vector<int> heaviest_path(const Network& network) {
  std::vector<Bytes> held(network.size());
  std::vector<int> previous(network.size(), -1);
  for (int step = 0; step < network.size(); ++step) {
    for (const int earlier : network.steps[step].before) {
      if (previous[step] < 0 || held[earlier] > held[previous[step]]) previous[step] = earlier;
    }
    held[step] = 1 + network.steps[step].weight + (previous[step] < 0 ? 0 : held[previous[step]]);
  }
  std::vector<int> path;
  const int last = static_cast<int>(std::ranges::max_element(held) - held.begin());
  for (int step = last; step >= 0; step = previous[step]) path.push_back(step);
  std::ranges::reverse(path);
  return path;
}

Skeleton::Skeleton(const Network& whole, Pruning pruning)
    : whole_(whole),
      kept_(steps_to_keep(whole, pruning)),
      graph_(graph_of(whole, kept_)),
      network_(graph_) {}

Assignment Skeleton::flesh_out(const Assignment& assignment) const {
  constexpr int kOpen = -1;
  std::vector<int> parts(whole_.size(), kOpen);
  for (std::size_t i = 0; i < kept_.size(); ++i) parts[kept_[i]] = assignment[i];
  // A missing step joins its first reader if it reads from nothing, and otherwise its last maker.
  for (int index = whole_.size() - 1; index >= 0; --index) {
    const Network::Step& step = whole_.steps[index];
    if (parts[index] != kOpen || !step.before.empty()) continue;
    for (const int later : step.after) {
      const int part = std::max(parts[later], 0);
      if (parts[index] == kOpen || part < parts[index]) parts[index] = part;
    }
  }
  for (int index = 0; index < whole_.size(); ++index) {
    parts[index] = std::max(parts[index], 0);
    for (const int earlier : whole_.steps[index].before) {
      parts[index] = std::max(parts[index], parts[earlier]);
    }
  }
  return without_gaps(std::move(parts));
}

}  // namespace rondo::dag::detail
