#include <rondo/partition/dag/search/advice.hpp>
#include <rondo/partition/dag/search/glow.hpp>
#include <rondo/partition/dag/search/search.hpp>
#include <rondo/partition/dag/split.hpp>

#include <algorithm>

namespace rondo::dag {
namespace {

using namespace detail;

void check_objective(const SplitOptions& options, const Devices& devices) {
  if (options.objective != Objective::load) return;
  if (devices.count() == Devices::kAnyNumber) {
    throw Error(Code::invalid_argument, "an even load needs a number of devices: add --devices N");
  }
  if (options.strategy != Strategy::best) {
    throw Error(Code::invalid_argument, "only the strategy 'best' can even the load");
  }
}

void fill_parts(Plan& plan, const Problem& problem, const Assignment& assignment) {
  const std::vector<Measure> measures = measure_parts(problem.network, assignment);
  const std::vector<int> devices = problem.devices.assign(measures).value();
  for (std::size_t k = 0; k < measures.size(); ++k) {
    plan.parts.push_back({{}, devices[k], measures[k].memory, measures[k].work});
    plan.parts.back().memory.overhead = problem.network.graph.reserve;
    plan.communication += measures[k].received;
  }
  for (int step = 0; step < problem.network.size(); ++step) {
    Part& part = plan.parts[assignment[step]];
    part.operations.push_back(problem.network.steps[step].operation);
    const Bytes overhead = problem.network.graph.operations[part.operations.back()].overhead;
    part.memory.constant -= overhead;
    part.memory.overhead += overhead;
  }
}

Assignment best_assignment(Plan& plan, Problem problem, const std::optional<Assignment>& baseline) {
  if (plan.options.objective == Objective::load) problem.goal = Goal::load;
  Outcome outcome = search(problem, baseline);
  if (!outcome.best)
    outcome = search(problem, tightest_fit_or_throw(problem, plan.options, outcome.proved));
  plan.lower_bound = outcome.bound;
  plan.optimal = outcome.proved;
  if (problem.goal == Goal::load) {
    problem.goal = Goal::bytes;
    problem.work_limit = outcome.score.cost;
    outcome = search(problem, outcome.best);
    plan.optimal = plan.optimal && outcome.proved;
  }
  return std::move(outcome.best).value();
}

}  // namespace

Plan split(const Graph& graph, const SplitOptions& options) {
  const Network network(graph);
  std::vector<Bytes> room = options.memory;
  for (Bytes& bytes : room) bytes -= std::min(bytes, graph.reserve);
  const Problem problem{network, Devices(room, options.devices)};
  check_objective(options, problem.devices);

  Plan plan{.options = options};
  const std::optional<Assignment> levels = fill_levels(problem);
  std::optional<Assignment> chosen;
  if (levels) chosen = move_and_combine(problem, *levels);
  if (const auto score = score_of(problem, chosen)) plan.baseline = score->cost;

  if (options.strategy == Strategy::levels) chosen = levels;
  if (options.strategy == Strategy::best) {
    chosen = best_assignment(plan, problem, chosen);
  } else if (!score_of(problem, chosen)) {
    best_assignment(plan, problem, std::nullopt);  // Says why, if no strategy would do.
    throw Error(Code::does_not_fit,
                "Glow's method finds no plan for these devices, but --strategy best does");
  }
  fill_parts(plan, problem, *chosen);
  check(graph, plan);
  return plan;
}

}  // namespace rondo::dag
