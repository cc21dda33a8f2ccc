#include <rondo/partition/dag/pipeline/actors.hpp>
#include <rondo/partition/dag/pipeline/inputs.hpp>
#include <rondo/runtime/actor/in_time.hpp>

#include <fmt/core.h>

namespace rondo::dag::detail {

template <class T>
Task<T> Feeder::with_stage(int part, Task<T> call) {
  const int rank = deployment_->stages[part].rank();
  Result<T> answer =
      co_await attempt(rondo::detail::in_time(rank, "running its part", std::move(call)));
  if (!answer && !breakage_) {
    const rondo::Error& cause = answer.error();
    breakage_.emplace(cause.code(),
                      fmt::format("part {} on rank {} is lost: {}", part, rank, cause.what()),
                      cause.ranks().empty() ? std::vector{rank} : cause.ranks(), "pipeline");
  }
  if (!answer) throw rondo::Error(*breakage_);
  if constexpr (!std::is_void_v<T>) co_return std::move(*answer);
}

void Feeder::handle(Run run, Reply<Values> outputs) {
  background(serve(std::move(run), std::move(outputs)), "a batch");
}

Task<> Feeder::serve(Run run, Reply<Values> outputs) {
  co_await run.in_flight.admitted("the batches in flight");
  co_await run.turn.admitted("the batches before");
  if (breakage_) co_return outputs.fail(*breakage_);
  Result<Values> outcome = co_await attempt(feed(run));
  if (!outcome) co_return outputs.fail(outcome.error());
  outputs.send(moved(outcome.value()));
}

Task<Values> Feeder::feed(Run& run) {
  if (run.only_resets) begun_.erase(run.sequence);
  if (!run.only_resets) post_inputs(std::move(run.inputs), run.sequence);
  const Start start{batches_++, run.sequence, run.only_resets};
  for (int part = 0; part < std::ssize(deployment_->stages); ++part) {
    co_await with_stage(part, deployment_->stages[part].tell(start));
  }
  run.turn = {};

  const std::vector<Route>& routes = deployment_->wiring->routes;
  std::vector<Task<Delivery>> collecting;
  for (std::size_t i = 0; i < routes.size(); ++i) {
    if (routes[i].reader != kCaller) continue;
    const int part = routes[i].maker;
    collecting.push_back(with_stage(part, fetch(deployment_->stages[part], {start.batch, i})));
  }
  std::vector<Delivery> results = co_await when_all(std::move(collecting));
  Values outputs;
  for (Delivery& result : results) {
    if (result.failure) throw rondo::Error(*result.failure);
    outputs.merge(result.values);
  }
  co_return outputs;
}

void Feeder::post_inputs(Values inputs, std::uint64_t sequence) try {
  const Wiring& wiring = *deployment_->wiring;
  check_inputs(inputs, deployment_->plan, wiring);
  if (!wiring.state.empty() && !begun_.contains(sequence)) {
    add_first_state(inputs, wiring);
    begun_.insert(sequence);
  }
  for (std::size_t i = 0; i < wiring.routes.size(); ++i) {
    if (wiring.routes[i].maker != kCaller) continue;
    Delivery share;
    for (const std::string& name : wiring.routes[i].names) {
      if (inputs.contains(name)) share.values[name] = inputs.at(name);
    }
    outbox_.post({batches_, i}, std::move(share));
  }
} catch (const Error& error) {
  throw as_runtime_error(error);
}

}  // namespace rondo::dag::detail
