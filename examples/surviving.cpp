// Data-parallel training that survives the loss of ranks. Any rank that is named kills itself
// halfway:
//
//   rondo run -n 4 --nodes 0,0,1,1 --keep-going surviving 0
#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/runtime.hpp>

#include <fmt/format.h>

#include <csignal>
#include <random>
#include <set>

namespace {

constexpr int kSteps = 400;
constexpr int kSamples = 1024;
using Weights = std::array<double, 3>;
constexpr Weights kTruth{2.0, -1.0, 0.5};

/// Of the squared error, over this member's share of the samples. Shares follow the group, so the
/// survivors take over those of the dead.
Weights gradient_of(const Weights& weights, const rondo::Communicator& group) {
  Weights gradient{};
  for (int sample = group.rank(); sample < kSamples; sample += group.size()) {
    std::minstd_rand random(sample * 7919 + 1);
    Weights x{};
    double error = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      x[i] = std::normal_distribution()(random);
      error += (weights[i] - kTruth[i]) * x[i];
    }
    for (std::size_t i = 0; i < x.size(); ++i) gradient[i] += error * x[i] / kSamples;
  }
  return gradient;
}

/// The weights after each step. No member gets more than one step ahead of another, so a real
/// model would keep only the last two.
using History = std::vector<Weights>;

rondo::Task<> train(rondo::Communicator group, History& history, bool doomed) {
  while (std::ssize(history) <= kSteps) {
    if (doomed && std::ssize(history) == kSteps / 2) std::raise(SIGKILL);
    Weights weights = history.back();
    Weights gradient = gradient_of(weights, group);
    co_await group.allreduce(gradient);
    for (std::size_t i = 0; i < weights.size(); ++i) weights[i] -= 0.03 * gradient[i];
    history.push_back(weights);
  }
}

rondo::Task<> app(rondo::Rank& rank, bool doomed) {
  rondo::Communicator group = co_await rondo::Communicator::world(rank);
  History history(1);
  for (;;) {
    const rondo::Result<> result = co_await rondo::attempt(train(group, history, doomed));
    if (!result && result.error().code() != rondo::Code::rank_lost) throw result.error();
    // The step that was interrupted may have completed on some members. Those take it back.
    history.resize(co_await group.agree(std::ssize(history)));
    if (std::ssize(history) > kSteps) break;
    group = co_await group.shrink();
    if (group.rank() == 0)
      fmt::print("{} ranks go on from step {}\n", group.size(), history.size());
  }
  const Weights& last = history.back();
  if (group.rank() == 0) fmt::print("weights {:.3f} {:.3f} {:.3f}\n", last[0], last[1], last[2]);
}

}  // namespace

int main(int argc, char** argv) {
  const std::set<std::string> doomed(argv + 1, argv + argc);
  return rondo::run(
      [&](rondo::Rank& rank) { return app(rank, doomed.contains(std::to_string(rank.id()))); });
}
