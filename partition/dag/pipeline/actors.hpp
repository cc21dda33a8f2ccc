#pragma once
#include <rondo/partition/dag/engine/session.hpp>
#include <rondo/partition/dag/pipeline/delivery.hpp>
#include <rondo/partition/dag/pipeline/wiring.hpp>
#include <rondo/partition/dag/report.hpp>

namespace rondo::dag::detail {

class Feeder;
class Stage;

/// What the actors of one rank share. It is whole before the first batch starts.
struct Deployment {
  StoredPlan plan;
  std::optional<Wiring> wiring;
  ActorRef<Feeder> feeder;
  std::vector<ActorRef<Stage>> stages;
  int in_flight = 0;
  TicketSemaphore processor{1};  ///< A rank runs one part at a time.
};

/// The splitter's errors as the runtime's, after `context`.
rondo::Error as_runtime_error(const Error& error, const std::string& context = "");

struct Start {
  std::uint64_t batch;
  std::uint64_t sequence;
  bool only_resets;
};
struct GetReport {};

/// Runs one part. It fetches the inputs of as many batches as it has room for, and runs them in
/// order.
class Stage {
 public:
  Stage(std::shared_ptr<const Deployment> deployment, int part,
        std::shared_ptr<const Session> session);

  void handle(Start start);
  void handle(Fetch address, Reply<Delivery> reply) { outbox_.fetch(address, std::move(reply)); }
  StageReport handle(GetReport /*request*/) const;

 private:
  Task<> process(Start start, TicketSemaphore::Ticket room, TicketSemaphore::Ticket turn);
  Task<> share_state(Start start, const TicketSemaphore::Ticket& turn);
  void keep_state(std::uint64_t sequence, const Delivery& outputs);
  Task<Delivery> fetch_inputs(std::uint64_t batch);
  Task<Delivery> compute(Delivery inputs);
  Delivery pick(const Delivery& all, const Route& route);

  std::shared_ptr<const Deployment> deployment_;
  int part_;
  std::shared_ptr<const Session> session_;
  TicketSemaphore room_;
  TicketSemaphore turn_{1};
  std::map<std::uint64_t, Delivery> states_;  // By sequence.
  Outbox outbox_;
  StageReport report_;
};

struct Run {
  Values inputs;
  std::uint64_t sequence;
  bool only_resets;
  TicketSemaphore::Ticket turn;  ///< To start the stages.
  TicketSemaphore::Ticket in_flight;
};

/// The caller's end, on rank 0. It checks and numbers batches, holds their inputs until the stages
/// have fetched them, and collects the results.
class Feeder {
 public:
  explicit Feeder(std::shared_ptr<const Deployment> deployment)
      : deployment_(std::move(deployment)) {}

  void handle(Run run, Reply<Values> outputs);
  void handle(Fetch address, Reply<Delivery> reply) { outbox_.fetch(address, std::move(reply)); }

 private:
  Task<> serve(Run run, Reply<Values> outputs);
  Task<Values> feed(Run& run);
  void post_inputs(Values inputs, std::uint64_t sequence);
  /// Any failure of such a call breaks the pipeline.
  template <class T>
  Task<T> with_stage(int part, Task<T> call);

  std::shared_ptr<const Deployment> deployment_;
  std::uint64_t batches_ = 0;
  std::set<std::uint64_t> begun_;  // Sequences.
  std::optional<rondo::Error> breakage_;
  Outbox outbox_;
};

}  // namespace rondo::dag::detail
