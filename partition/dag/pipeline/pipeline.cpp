#include <rondo/collectives/allgather_bytes.hpp>
#include <rondo/partition/dag/pipeline.hpp>
#include <rondo/partition/dag/pipeline/actors.hpp>
#include <rondo/runtime/actor/in_time.hpp>
#include <rondo/runtime/join/machine.hpp>
#include <rondo/runtime/runtime.hpp>

#include <fmt/core.h>

#include <bit>

namespace rondo::dag::detail {

struct OpenPipeline {
  std::shared_ptr<Deployment> deployment = std::make_shared<Deployment>();
  std::vector<ActorRef<Stage>> own_stages;
  TicketSemaphore turns{1};
  std::optional<TicketSemaphore> window;
  bool feeds = false;
  bool is_closed = false;
  bool has_run_ahead = false;  ///< Sequence 0 has the state of batches whose results were dropped.
};

}  // namespace rondo::dag::detail

namespace rondo {
namespace {

using dag::Values;
using dag::detail::as_runtime_error;
using dag::detail::Deployment;
using dag::detail::Feeder;
using dag::detail::OpenPipeline;
using dag::detail::Session;
using dag::detail::Signature;
using dag::detail::Stage;
using dag::detail::TicketSemaphore;

constexpr int kMostInFlight = 1 << 16;

/// Gives every rank's value, or throws the error of the lowest that has none.
template <class T>
Task<std::vector<T>> share(Communicator world, const Result<T>& mine) {
  using Outcome = std::variant<T, Error>;
  std::vector<std::byte> bytes = detail::to_bytes(mine ? Outcome(*mine) : Outcome(mine.error()));
  const auto all = co_await detail::allgather_bytes(world, std::move(bytes));
  std::vector<T> values;
  for (const std::vector<std::byte>& encoded : all) {
    Outcome theirs = detail::from_bytes<Outcome>(encoded);
    if (const Error* error = std::get_if<Error>(&theirs)) {
      throw Error(error->code(), error->what(), {world.members()[values.size()]}, "pipeline");
    }
    values.push_back(std::get<T>(std::move(theirs)));
  }
  co_return values;
}

struct Introduction {
  std::uint64_t fingerprint;
  std::map<std::string, std::string> state;
  std::string kernel;
  std::vector<std::uint64_t> cores;
  double quota;
};

Introduction introduce(Deployment& deployment, const std::filesystem::path& folder,
                       const PipelineOptions& options) try {
  if (options.threads < 0 || options.in_flight < 0 || options.in_flight > kMostInFlight) {
    throw Error(Code::invalid_argument,
                "threads must be from 0 up, and in_flight from 0 to 65,536");
  }
  deployment.plan = dag::detail::StoredPlan::read(folder);
  deployment.in_flight = options.in_flight > 0 ? options.in_flight
                                               : static_cast<int>(deployment.plan.parts.size()) + 2;
  const detail::PeerInfo machine = detail::describe_machine();
  return {deployment.plan.fingerprint, options.state, machine.kernel, machine.cores,
          machine.quota.cores};
} catch (const dag::Error& error) {
  throw as_runtime_error(error);
}

void check_alike(const std::vector<Introduction>& all, const Communicator& world) {
  for (int rank = 1; rank < world.size(); ++rank) {
    const bool has_the_plan = all[rank].fingerprint == all[0].fingerprint;
    if (has_the_plan && all[rank].state == all[0].state) continue;
    const std::vector<int>& members = world.members();
    throw Error(Code::mismatch,
                fmt::format("ranks {} and {} differ in their {}", members[0], members[rank],
                            has_the_plan ? "state" : "plan.json"),
                {members[rank]}, "pipeline");
  }
}

/// A rank's cores, divided among the ranks with parts that may use just the same ones.
int share_of_cores(const std::vector<Introduction>& all, const std::vector<int>& places, int rank) {
  const Introduction& own = all[rank];
  int cores = 0;
  for (const std::uint64_t mask : own.cores) cores += std::popcount(mask);
  if (own.quota > 0) cores = std::min(cores, static_cast<int>(own.quota));
  const auto rivals = std::ranges::count_if(std::set(places.begin(), places.end()), [&](int other) {
    return all[other].kernel == own.kernel && all[other].cores == own.cores;
  });
  return std::max(1, cores / std::max(1, static_cast<int>(rivals)));
}

/// A rank's actors, by their parts.
struct Offer {
  std::map<int, std::pair<ActorRef<Stage>, Signature>> stages;
  ActorRef<Feeder> feeder;
};

Task<Offer> load(OpenPipeline& open, const std::vector<int>& places, int place, int threads) {
  Offer offer;
  Rank& rank = this_rank();
  for (int part = 0; part < std::ssize(places); ++part) {
    if (places[part] != place) continue;
    const dag::detail::StoredPlan::Part& stored = open.deployment->plan.parts[part];
    const std::filesystem::path& file = stored.file;
    const auto make = [&, id = rank.id()] {
      try {
        stored.check_files();
        return std::make_shared<const Session>(file,
                                               dag::detail::SessionOptions{.threads = threads});
      } catch (const dag::Error& error) {
        throw as_runtime_error(error, fmt::format("rank {} cannot load {}: ", id, file.string()));
      }
    };
    const std::shared_ptr<const Session> session = co_await offload(make);
    open.own_stages.push_back(rank.spawn<Stage>(open.deployment, part, session));
    offer.stages[part] = {open.own_stages.back(), {session->inputs(), session->outputs()}};
  }
  if (open.feeds) offer.feeder = open.deployment->feeder = rank.spawn<Feeder>(open.deployment);
  co_return offer;
}

Task<> connect(OpenPipeline& open, Communicator world, const std::filesystem::path& folder,
               const PipelineOptions& options) {
  Deployment& deployment = *open.deployment;
  const auto read = [&] { return introduce(deployment, folder, options); };
  const Result<Introduction> own = co_await attempt(offload(read));
  const std::vector<Introduction> all = co_await share(world, own);
  check_alike(all, world);
  open.window.emplace(deployment.in_flight);

  const std::vector<int> places = deployment.plan.places(world.size());
  const int threads =
      options.threads > 0 ? options.threads : share_of_cores(all, places, world.rank());
  const Result<Offer> loaded = co_await attempt(load(open, places, world.rank(), threads));
  const std::vector<Offer> offers = co_await share(world, loaded);
  std::vector<Signature> signatures;
  for (int part = 0; part < std::ssize(places); ++part) {
    const auto& [stage, signature] = offers[places[part]].stages.at(part);
    deployment.stages.push_back(stage);
    signatures.push_back(signature);
  }
  deployment.feeder = offers[0].feeder;
  try {
    deployment.wiring.emplace(deployment.plan, signatures, options.state);
  } catch (const dag::Error& error) {
    throw as_runtime_error(error);
  }
  co_await world.barrier();
}

Task<> stop_own_actors(const OpenPipeline& open) {
  if (open.feeds && open.deployment->feeder) co_await open.deployment->feeder.kill();
  for (const ActorRef<Stage>& stage : open.own_stages) co_await stage.kill();
}

ActorRef<Feeder> feeder_of(const OpenPipeline& open) {
  if (!open.feeds) {
    throw Error(Code::invalid_argument,
                "only rank 0 feeds a pipeline; the others serve it in close");
  }
  if (open.is_closed) throw Error(Code::stopped, "the pipeline is closed");
  return open.deployment->feeder;
}

// A task may start after its `Pipeline` is gone, so these are not members.

Task<Values> run_batch(std::shared_ptr<OpenPipeline> open, Values inputs, std::uint64_t sequence,
                       bool only_resets = false) {
  const ActorRef<Feeder> feeder = feeder_of(*open);
  if (sequence == 0 && only_resets) open->has_run_ahead = false;
  if (sequence == 0 && open->has_run_ahead) {
    throw Error(Code::failed, "sequence 0 needs a reset, as a map has ended with batches under way",
                {}, "pipeline");
  }
  dag::detail::Run run{std::move(inputs), sequence, only_resets, open->turns.take_ticket(),
                       open->window->take_ticket()};
  co_return co_await feeder.ask(moved(run));
}

Task<> discard(Task<Values> task) { co_await task; }

Task<dag::Report> collect_report(std::shared_ptr<OpenPipeline> open) {
  feeder_of(*open);
  dag::Report report;
  for (const ActorRef<Stage>& stage : open->deployment->stages) {
    dag::StageReport own =
        co_await detail::in_time(stage.rank(), "reporting", stage.ask(dag::detail::GetReport{}));
    own.operations = open->deployment->plan.parts[report.stages.size()].operations;
    report.stages.push_back(std::move(own));
  }
  co_return report;
}

Task<> close_pipeline(std::shared_ptr<OpenPipeline> open) {
  if (std::exchange(open->is_closed, true)) co_return;
  const ActorRef<Feeder> feeder = open->deployment->feeder;
  std::exception_ptr failure;
  try {
    if (open->feeds) {
      std::vector<TicketSemaphore::Ticket> all(open->deployment->in_flight);
      for (TicketSemaphore::Ticket& ticket : all) ticket = open->window->take_ticket();
      co_await all.back().admitted("the batches in flight");
    } else {
      const Result<> end =
          co_await detail::await_end(detail::Codec<ActorRef<Feeder>>::address(feeder),
                                     detail::Ending::none, detail::Wait::Kind::quiet);
      if (!end && end.error().code() == Code::rank_lost) throw Error(end.error());
    }
  } catch (...) {
    failure = std::current_exception();
  }
  co_await shield(stop_own_actors(*open));
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

Task<Pipeline> Pipeline::open_with(Communicator world, std::filesystem::path folder,
                                   PipelineOptions options) {
  const auto open = std::make_shared<OpenPipeline>();
  open->feeds = world.rank() == 0;
  std::exception_ptr failure;
  try {
    co_await connect(*open, world, folder, options);
    co_return Pipeline(open);
  } catch (...) {
    failure = std::current_exception();
  }
  co_await shield(stop_own_actors(*open));
  std::rethrow_exception(failure);
}

const std::vector<dag::Port>& Pipeline::inputs() const noexcept {
  return open_->deployment->wiring->inputs;
}

Task<Values> Pipeline::run(const Values& inputs, std::uint64_t sequence) const {
  return run_batch(open_, inputs, sequence);
}

Task<> Pipeline::map_with(std::shared_ptr<OpenPipeline> open,
                          std::function<std::optional<Values>()> next,
                          std::function<void(Values)> done) {
  const TicketSemaphore results(1);
  bool is_exhausted = false;
  const auto lane = [&]() -> Task<> {
    while (!is_exhausted) {
      std::optional<Values> inputs = next();
      if ((is_exhausted = !inputs)) break;
      const TicketSemaphore::Ticket ticket = results.take_ticket();
      Result<Values> outputs = co_await attempt(run_batch(open, std::move(*inputs), 0));
      co_await ticket.admitted("the batches before");
      done(std::move(outputs.value()));
    }
  };
  std::vector<Task<>> lanes(open->deployment->in_flight);
  for (Task<>& task : lanes) task = lane();
  try {
    co_await when_all(std::move(lanes));
  } catch (...) {
    open->has_run_ahead = !open->deployment->wiring->state.empty();
    throw;
  }
}

Task<> Pipeline::reset(std::uint64_t sequence) const {
  return discard(run_batch(open_, {}, sequence, true));
}
Task<dag::Report> Pipeline::report() const { return collect_report(open_); }
int Pipeline::in_flight() const noexcept { return open_->deployment->in_flight; }
Task<> Pipeline::close() const { return close_pipeline(open_); }

}  // namespace rondo
