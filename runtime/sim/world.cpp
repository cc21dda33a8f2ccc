#include <rondo/runtime/base/environment.hpp>
#include <rondo/runtime/host/lifecycle.hpp>
#include <rondo/runtime/sim/world.hpp>

#include <fmt/core.h>

namespace rondo::detail {

using namespace std::chrono_literals;

namespace {

std::vector<int> nodes_with_newcomers(const SimOptions& options) {
  std::vector<int> labels = options.nodes.empty() ? std::vector<int>(options.ranks) : options.nodes;
  for (const Fault& fault : options.faults) {
    if (fault.kind == Fault::Kind::join) labels.push_back(fault.node);
  }
  JobLayout layout;
  layout.place(labels);
  return layout.node_of;
}

/// A crash that the program has lived through may be the cause of a failure that does not name it.
Error with_crashes(const Error& failure, const SimReport& report) {
  std::string text = failure.what();
  for (const int rank : report.crashed) {
    text += fmt::format("\n(rank {} was made to crash at its step {})", rank, report.steps[rank]);
  }
  return {failure.code(), text, failure.ranks(), failure.operation()};
}

}  // namespace

/// One rank's machine, and all that runs on it.
class World::Process final : public Host, public Platform {
 public:
  /// `number` is the one that faults know it by.
  Process(World& world, int number, std::vector<Endpoint> join)
      : world(world),
        number(number),
        generator(world.events_.random()),
        settings{.rank = join.empty() ? number : -1,
                 .size = join.empty() ? world.options_.ranks : 1,
                 .rendezvous = join.empty() && world.node_of_.size() > 1
                                   ? SimulatedSockets::host_of(0) + ":1"
                                   : "",
                 .join = std::move(join),
                 .secret = "simulated",
                 .encrypt = false,
                 .interface = SimulatedSockets::host_of(number),
                 .host_timeout = world.options_.host_timeout},
        life(*this, *this, settings, world.limits_,
             {[this] { met(); }, [this] { return await_start(); }}) {}

  void met() {
    life.network.peers.layout = world.layout_;
    if (!std::exchange(is_counted, true)) ++world.running_;
  }

  Duration now() const override { return world.events_.now(); }
  std::uint64_t random() override { return generator(); }
  Task<> offload(std::function<void()> job) override {
    co_await pause_for(world.events_.jitter(20us), "an offloaded job", Wait::OnCancel::stay);
    job();
  }

  Socket listen(const Endpoint& endpoint) override {
    return world.sockets_.listen(number, endpoint);
  }
  Task<Socket> connect(const Endpoint& endpoint, Duration silence,
                       std::error_code& error) override {
    return world.sockets_.connect(number, endpoint, silence, error);
  }
  PeerInfo prepare(int /*ranks*/) override {
    return {.kernel = std::to_string(world.node_of_[number]),
            .local = SimulatedSockets::local_endpoint_of(number)};
  }
  std::vector<std::byte> pack(Directory directory) override {
    world.layout_->directory = std::move(directory);
    return {};
  }
  std::shared_ptr<const JobLayout> unpack(Bytes /*directory*/) override { return world.layout_; }
  std::unique_ptr<LinkFactory> open_transports(const PeerTable& /*peers*/, int /*rank*/) override {
    return world.sockets_.open_transports();
  }

  /// Every program begins at time 0, when all have joined, and no fault comes before that.
  Task<> await_start() {
    engine.loop.trim();
    co_await sleep_until(Duration());
    if (world.trace_.empty()) co_return;
    engine.tracer =
        std::make_unique<Tracer>(engine.loop, engine.id, world.trace_, world.trace_id_, Duration());
  }

  World& world;
  int number;
  bool is_counted = number < world.options_.ranks;  // Among those that are running.
  std::mt19937_64 generator;
  Settings settings;
  Lifecycle life;
  Engine& engine = life.engine;
};

struct World::Member {
  bool is_running() const { return process && !process->life.done(); }

  int number = 0;
  std::unique_ptr<Process> process;
  std::uint64_t steps = 0;
  std::uint64_t crash_step = ~std::uint64_t{0};
  Duration paused_until = Duration::min();
  Duration stepped_at = Duration::min();
  Duration alarm = forever;
  bool step_planned = false;
  bool sleeper = false;
  bool crashed = false;
};

World::World(const SimOptions& options)
    : options_(options),
      node_of_(nodes_with_newcomers(options)),
      events_(options.seed, options.jitter),
      sockets_(events_, options, node_of_, report_, [this](int rank) { wake(members_[rank]); }),
      trace_(env_text("RONDO_TRACE").value_or("")) {
  layout_->place(options.nodes.empty() ? std::vector<int>(options.ranks) : options.nodes);
  layout_->within_node = layout_->between_nodes = "sim";
  report_.seed = options.seed;
  limits_.timeout = options.timeout;
  limits_.largest_message =
      env_number("RONDO_MAX_MESSAGE", std::uint64_t{1} << 62U).value_or(limits_.largest_message);
  if (!trace_.empty()) trace_id_ = std::random_device()();
  members_.resize(node_of_.size());
  for (int number = 0; number < std::ssize(members_); ++number) members_[number].number = number;
}

World::~World() = default;

void World::plan(const Fault& fault, int& newcomer) {
  Member& member = members_[fault.kind == Fault::Kind::join ? newcomer++ : fault.rank];
  switch (fault.kind) {
    case Fault::Kind::crash: return events_.at(fault.at, [&] { crash(member); });
    case Fault::Kind::crash_at_step:
      member.crash_step = std::min(member.crash_step, fault.step);
      return;
    case Fault::Kind::crash_at_random_step:
      member.crash_step =
          std::min(member.crash_step, events_.random() % std::max<std::uint64_t>(fault.step, 1));
      return;
    case Fault::Kind::pause:
      return events_.at(fault.at, [&] {
        member.paused_until = std::max(member.paused_until, later(fault.at, fault.length));
      });
    case Fault::Kind::join: return events_.at(fault.at, [&] { start_newcomer(member); });
    case Fault::Kind::cut:
    case Fault::Kind::slow: return;
  }
}

void World::start(Member& member, std::vector<Endpoint> join) {
  member.process = std::make_unique<Process>(*this, member.number, std::move(join));
  started_.push_back(&member);
  member.process->life.start(*app_);
  step_soon(member);
}

void World::start_newcomer(Member& member) {
  constexpr std::size_t kMostAddresses = 4;
  std::erase_if(started_, [](Member* other) {
    if (!other->is_running()) other->process.reset();
    return !other->process;
  });
  std::vector<Endpoint> join;
  for (const Member* other : started_) {
    const Process& process = *other->process;
    if (process.is_counted) join.push_back(process.life.network.peers.info(process.engine.id).tcp);
  }
  while (join.size() > kMostAddresses) {
    join.erase(join.begin() + static_cast<std::ptrdiff_t>(events_.random() % join.size()));
  }
  start(member, std::move(join));
}

/// In a large job a rank mostly goes on at once, and for some steps, while its memory is in the
/// cache.
std::uint64_t World::burst() { return 1 + events_.random() % (1 + options_.ranks / 64); }

void World::wake(Member& member) {
  const bool is_free = !member.step_planned && member.stepped_at < events_.now();
  return is_free && burst() > 1 ? step(member) : step_soon(member);
}

void World::step_soon(Member& member) {
  if (!member.is_running() || std::exchange(member.step_planned, true)) return;
  // Even without jitter a step takes time, or a rank that only yields would stop the clock.
  const Duration moment = events_.now() + 1ns + events_.jitter(100ns);
  events_.at(std::max(moment, member.paused_until), [this, &member] { step(member); });
}

void World::step(Member& member) {
  member.step_planned = false;
  if (!member.is_running()) return;
  if (events_.now() < member.paused_until) return step_soon(member);
  Lifecycle& life = member.process->life;
  Engine& engine = life.engine;
  Router& router = life.network.router;
  const Loop::Entered entered(engine.loop);
  member.stepped_at = events_.now();
  bool is_busy = true;
  for (std::uint64_t left = burst(); is_busy && left > 0; --left) {
    if (events_.now() >= Duration()) {
      if (member.steps == member.crash_step) return crash(member);
      ++member.steps;
      ++steps_;
    }
    engine.loop.fire_timers();
    // A real rank runs many tasks between two polls, so this one must sometimes leave one out too.
    const bool polls = !engine.loop.has_ready() || events_.random() % (3 + left) < 3;
    is_busy = (polls && router.poll()) || engine.loop.has_ready();
    engine.loop.run_one(events_.random());
    if (is_busy) life.end_turn();
    if (life.done()) break;
  }
  if (is_busy || !router.prepare_sleep()) step_soon(member);
  after_step(member);
}

void World::after_step(Member& member) {
  const Engine& engine = member.process->engine;
  // A newcomer that comes too late is no failure of the job's.
  if (engine.failure() && !member.crashed && !first_failure_ && engine.id >= 0) {
    const Error cause = to_error(engine.failure());
    first_failure_ =
        Error(cause.code(), fmt::format("rank {}: {}", engine.id, cause.what()),
              cause.ranks().empty() ? std::vector{engine.id} : cause.ranks(), cause.operation());
  }
  const bool sleeper =
      member.is_running() && engine.loop.has_work_timers() && member.paused_until != forever;
  sleepers_ += static_cast<int>(sleeper) - static_cast<int>(std::exchange(member.sleeper, sleeper));
  if (!member.is_running()) {
    if (!std::exchange(member.process->is_counted, false)) return;
    --running_;
    report_.time = events_.now();
  } else if (const Duration deadline = engine.loop.next_deadline(); deadline < member.alarm) {
    member.alarm = deadline;
    const auto ring = [this, &member, deadline] {
      if (member.alarm != deadline || !member.process) return;
      member.alarm = forever;
      if (member.process->engine.loop.next_deadline() <= deadline) return wake(member);
      after_step(member);
    };
    events_.at(deadline, ring, EventQueue::Kind::alarm);
  }
}

void World::crash(Member& member) {
  if (!member.is_running()) return;
  Engine& engine = member.process->engine;
  member.crashed = true;
  report_.crashed.push_back(member.number);
  sockets_.mute(member.number);
  const Loop::Entered entered(engine.loop);
  member.process->life.crash();
  while (member.is_running()) {
    if (!engine.loop.has_ready()) engine.loop.fire_next_timer();
    engine.loop.run_ready();
  }
  after_step(member);
}

bool World::can_go_on() const {
  // A watchdog may yet find that a rank is dead, so those that are due soon get their turn.
  constexpr Duration kWatchdogsTime = 1s;
  if (events_.next() == forever) return false;
  return events_.has_work() || sleepers_ > 0 ||
         events_.next() <= events_.last_work() + kWatchdogsTime;
}

Error World::stuck_error() {
  std::vector<int> stuck;
  std::map<int, std::string> waits;
  std::size_t length = 0;
  for (const Member* member : started_) {
    Engine& engine = member->process->engine;
    if (!member->process->is_counted) continue;
    stuck.push_back(engine.id);
    if (length > kLongestWaitReport) continue;
    const Loop::Entered entered(engine.loop);
    waits[engine.id] = events_.now() < member->paused_until
                           ? fmt::format("  rank {}  is paused\n", engine.id)
                           : describe_waits(engine);
    length += waits[engine.id].size();
  }
  const bool endless = steps_ >= options_.step_limit;
  const std::string headline = endless
                                   ? fmt::format("the job is still running after {} steps", steps_)
                                   : std::string("the job is deadlocked");
  return {endless ? Code::timeout : Code::deadlock,
          wait_report(headline, events_.last_work(), waits, stuck), stuck};
}

SimReport World::run(const App& app) {
  app_ = &app;
  int newcomer = running_ = options_.ranks;
  for (const Fault& fault : options_.faults) plan(fault, newcomer);
  for (int rank = 0; rank < options_.ranks; ++rank) start(members_[rank], {});
  while (events_.next() < Duration()) events_.run_next();
  while (running_ > 0 && steps_ < options_.step_limit && can_go_on()) events_.run_next();

  std::optional<Error> failure = first_failure_;
  if (running_ > 0 && !failure) failure = stuck_error();
  SimReport report = report_;
  for (Member* member : started_) crash(*member);
  for (const Member& member : members_) report.steps.push_back(member.steps);
  if (failure) throw with_crashes(*failure, report);
  return report;
}

}  // namespace rondo::detail
