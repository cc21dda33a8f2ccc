#include <rondo/partition/dag/pipeline/actors.hpp>
#include <rondo/runtime/offload.hpp>
#include <rondo/runtime/rank.hpp>

#include <fmt/core.h>

#include <fstream>

namespace rondo::dag::detail {
namespace {

std::uint64_t peak_memory() {
  std::ifstream status("/proc/self/status");
  std::uint64_t kibibytes = 0;
  for (std::string word; status >> word && !(word == "VmHWM:" && status >> kibibytes);) {
  }
  return kibibytes << 10;
}

std::uint64_t size_of(const Values& values) {
  std::uint64_t total = 0;
  for (const auto& [name, value] : values) total += value.size();
  return total;
}

std::size_t batches_that_fit(const Deployment& deployment, int part) {
  const auto most = static_cast<std::uint64_t>(deployment.in_flight);
  return 1 + std::min(deployment.plan.parts[part].spare_batches.value_or(most), most);
}

}  // namespace

rondo::Error as_runtime_error(const Error& error, const std::string& context) {
  const rondo::Code code = error.code() == Code::invalid_argument ? rondo::Code::invalid_argument
                           : error.code() == Code::bad_input      ? rondo::Code::bad_input
                                                                  : rondo::Code::system;
  return {code, context + error.what(), {}, "pipeline"};
}

Stage::Stage(std::shared_ptr<const Deployment> deployment, int part,
             std::shared_ptr<const Session> session)
    : deployment_(std::move(deployment)),
      part_(part),
      session_(std::move(session)),
      room_(batches_that_fit(*deployment_, part)) {}

void Stage::handle(Start start) {
  background(process(start, room_.take_ticket(), turn_.take_ticket()),
             fmt::format("batch {}", start.batch));
}

StageReport Stage::handle(GetReport /*request*/) const {
  StageReport report = report_;
  report.rank = this_rank().id();
  report.peak_memory = peak_memory();
  return report;
}

Task<> Stage::process(Start start, TicketSemaphore::Ticket room, TicketSemaphore::Ticket turn) {
  co_await room.admitted("room for a batch");
  Delivery outputs;
  if (start.only_resets) {
    co_await turn.admitted("the batches before");
    states_.erase(start.sequence);
  } else {
    Delivery inputs =
        std::get<1>(co_await when_all(share_state(start, turn), fetch_inputs(start.batch)));
    Delivery& state = states_[start.sequence];
    for (const Port& port : session_->inputs())
      inputs.values.insert(state.values.extract(port.name));
    state.values.clear();
    if (!inputs.failure) inputs.failure = state.failure;
    Task<Delivery> computing = compute(std::move(inputs));
    outputs = co_await computing;
    keep_state(start.sequence, outputs);
  }
  outputs.room = std::move(room);
  const std::vector<Route>& routes = deployment_->wiring->routes;
  for (std::size_t i = 0; i < routes.size(); ++i) {
    const bool is_fetched = start.only_resets ? routes[i].reader == kCaller : !routes[i].is_state;
    if (routes[i].maker == part_ && is_fetched)
      outbox_.post({start.batch, i}, pick(outputs, routes[i]));
  }
  turn = {};
}

/// Other parts may need the state before this one has its own inputs.
Task<> Stage::share_state(Start start, const TicketSemaphore::Ticket& turn) {
  co_await turn.admitted("the batches before");
  const std::vector<Route>& routes = deployment_->wiring->routes;
  for (std::size_t i = 0; i < routes.size(); ++i) {
    if (routes[i].maker != part_ || !routes[i].is_state) continue;
    outbox_.post({start.batch, i}, pick(states_[start.sequence], routes[i]));
  }
}

void Stage::keep_state(std::uint64_t sequence, const Delivery& outputs) {
  Delivery& state = states_[sequence];
  for (const auto& [input, feedback] : deployment_->wiring->state) {
    if (!outputs.failure && feedback.part == part_)
      state.values[input] = outputs.values.at(feedback.output);
    if (!outputs.failure || state.failure) continue;
    const rondo::Error& cause = *outputs.failure;
    state.failure.emplace(
        cause.code(),
        fmt::format("sequence {} needs a reset, as a call has spoilt its state: {}", sequence,
                    cause.what()),
        cause.ranks(), cause.operation());
  }
  if (state.values.empty() && !state.failure) states_.erase(sequence);
}

Task<Delivery> Stage::fetch_inputs(std::uint64_t batch) {
  const std::vector<Route>& routes = deployment_->wiring->routes;
  std::vector<int> makers;
  std::vector<Task<Result<Delivery>>> fetching;
  for (std::size_t i = 0; i < routes.size(); ++i) {
    if (routes[i].reader != part_) continue;
    const int maker = makers.emplace_back(routes[i].maker);
    const Fetch address{batch, i};
    fetching.push_back(attempt(maker == kCaller ? fetch(deployment_->feeder, address)
                                                : fetch(deployment_->stages[maker], address)));
  }
  std::vector<Result<Delivery>> fetched = co_await when_all(std::move(fetching));

  // The caller's come first, and so replace any state.
  Delivery inputs;
  for (std::size_t i = 0; i < fetched.size(); ++i) {
    if (!inputs.failure) inputs.failure = fetched[i] ? fetched[i]->failure : fetched[i].error();
    if (!fetched[i]) continue;
    if (makers[i] != kCaller) report_.received_bytes += size_of(fetched[i]->values);
    inputs.values.merge(fetched[i]->values);
    for (const auto& [name, outline] : fetched[i]->outlines) {
      inputs.values.emplace(name, Value::zeros(outline.first, outline.second));
    }
  }
  co_return inputs;
}

Task<Delivery> Stage::compute(Delivery inputs) {
  Delivery outputs;
  outputs.failure = inputs.failure;
  if (outputs.failure) co_return outputs;
  const TicketSemaphore::Ticket processor = deployment_->processor.take_ticket();
  co_await processor.admitted("another part of this rank");
  double seconds = 0;
  const auto run = [&] {
    const auto began = std::chrono::steady_clock::now();
    outputs.values = session_->run(std::exchange(inputs.values, {}));
    seconds = rondo::detail::to_seconds(std::chrono::steady_clock::now() - began);
  };
  if (const Result<> outcome = co_await attempt(offload(run)); !outcome) {
    const int rank = this_rank().id();
    outputs.failure.emplace(
        rondo::Code::failed,
        fmt::format("part {} on rank {} failed: {}", part_, rank, outcome.error().what()),
        std::vector{rank}, "pipeline");
    co_return outputs;
  }
  report_.seconds += seconds;
  if (report_.batches++ == 0 || seconds < report_.fastest_seconds)
    report_.fastest_seconds = seconds;
  co_return outputs;
}

Delivery Stage::pick(const Delivery& all, const Route& route) {
  Delivery share{.failure = all.failure, .room = all.room};
  for (const std::string& name : route.names) {
    if (!all.values.contains(name)) continue;
    const Value& value = all.values.at(name);
    if (route.is_state && deployment_->plan.parts[route.reader].shape_only.contains(name)) {
      share.outlines[name] = {value.type(), value.shape()};
    } else {
      share.values[name] = value;
    }
  }
  if (route.reader != kCaller) report_.sent_bytes += size_of(share.values);
  return share;
}

}  // namespace rondo::dag::detail
