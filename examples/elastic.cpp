// Data-parallel training that goes on as ranks die and others take their place. Each rank that is
// named kills itself at some step:
//
//   rondo run -n 4 --replace 2 elastic 0 2
#include <rondo/collectives/elastic.hpp>
#include <rondo/runtime/runtime.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <csignal>
#include <random>
#include <set>

namespace {

constexpr int kSteps = 400;
constexpr int kSamples = 1024;
using Weights = std::array<double, 3>;
constexpr Weights kTruth{2.0, -1.0, 0.5};

/// Of the squared error. The members share the samples, however many members there are.
rondo::Task<Weights> gradient_at(const Weights& weights, rondo::Communicator group) {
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
  co_await group.allreduce(gradient);
  co_return gradient;
}

rondo::Task<> app(rondo::Rank& rank, bool doomed) {
  Weights weights{};
  const auto job = co_await rondo::Elastic::start(rank, weights, {.min_size = rank.size()});
  if (rank.is_newcomer()) fmt::print("rank {} has joined after {} steps\n", rank.id(), job.steps());
  const auto work = [&](rondo::Communicator group) {
    return gradient_at(weights, std::move(group));
  };
  while (job.steps() < kSteps) {
    if (doomed && job.steps() == 50 + 50 * rank.id()) std::raise(SIGKILL);
    const Weights gradient = co_await job.step(work);
    for (std::size_t i = 0; i < weights.size(); ++i) weights[i] -= 0.03 * gradient[i];
  }
  co_await job.finish();
  if (job.group().rank() == 0) fmt::print("weights {:.3f}\n", fmt::join(weights, " "));
}

}  // namespace

int main(int argc, char** argv) {
  const std::set<std::string> doomed(argv + 1, argv + argc);
  return rondo::run(
      [&](rondo::Rank& rank) { return app(rank, doomed.contains(std::to_string(rank.id()))); });
}
