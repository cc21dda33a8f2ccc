#include <rondo/runtime/launch/environment.hpp>
#include <rondo/runtime/sim/world.hpp>

#include <fmt/core.h>

#include <set>

namespace rondo::detail {

using namespace std::chrono_literals;

class World::Member final : public Host, public Network {
 public:
  Member(World& world, int rank)
      : world(world),
        chance(world.agenda_.random()),
        engine(*this, rank, world.options_.ranks, world.limits_) {
    engine.layout = world.layout_;
    engine.router.use(*this);
    if (!world.trace_.empty()) {
      engine.tracer =
          std::make_unique<Tracer>(engine.loop, rank, world.trace_, world.trace_id_, Duration());
    }
  }

  Duration now() const override { return world.agenda_.now(); }
  Task<> join() override { co_return; }
  Task<> leave() override { co_return; }
  std::uint64_t random() override { return chance(); }
  Reactor* shared_reactor() override { return nullptr; }
  std::shared_ptr<Inbox> inbox() override { return nullptr; }

  Task<> offload(std::function<void()> job) override {
    co_await pause_for(world.agenda_.jitter(20us), "an offloaded job", Wait::OnCancel::stay);
    job();
  }

  void dial(int peer) override {
    interests.insert(peer);
    world.dial(*this, *world.members_[peer]);
  }

  /// A real rank would open a link to each. Here that would cost the square of the job's size.
  void watch(std::span<const int> peers) override {
    watched.resize(engine.size);
    for (const int peer : peers) {
      if (peer == engine.id || watched[peer]) continue;
      watched[peer] = true;
      Member& other = *world.members_[peer];
      if (other.fate == Fate::failed || other.fate == Fate::crashed)
        world.tell_of_end(*this, other);
    }
    for (const Fault& fault : world.options_.faults) {
      if (fault.kind != Fault::Kind::cut) continue;
      if (fault.rank == engine.id && watched[fault.other]) engine.router.open(fault.other);
      if (fault.other == engine.id && watched[fault.rank]) engine.router.open(fault.rank);
    }
  }

  Task<> bid_farewell() override {
    world.announce_end(*this, engine.failure() ? Fate::failed : Fate::finished);
    co_return;
  }
  /// Here both ends get a link at the same moment.
  void confirm_loss(int peer, const Error& loss) override { engine.router.peer_ended(peer, loss); }

  std::shared_ptr<Region> make_region(std::size_t bytes) override {
    return Region::create_private(bytes);
  }

  World& world;
  std::mt19937_64 chance;
  Engine engine;
  std::set<int> interests;  // The ranks that this one has dialled, or has been dialled by.
  std::vector<bool> watched;
  Fate fate = Fate::alive;
  std::uint64_t steps = 0;
  std::uint64_t crash_step = ~std::uint64_t{0};
  Duration paused_until{};
  Duration alarm = forever;
  bool step_planned = false;
  bool sleeper = false;
  bool crashed = false;
  bool counted_out = false;
};

World::World(const SimOptions& options)
    : options_(options),
      agenda_(options.seed, options.jitter),
      wires_(agenda_, options, *layout_, report_, [this](int rank) { step_soon(*members_[rank]); }),
      trace_(env_text("RONDO_TRACE").value_or("")) {
  layout_->place(options.nodes.empty() ? std::vector<int>(options.ranks) : options.nodes);
  layout_->within_node = layout_->between_nodes = "sim";
  report_.seed = options.seed;
  limits_.timeout = options.timeout;
  limits_.largest_message =
      env_number("RONDO_MAX_MESSAGE", std::uint64_t{1} << 62U).value_or(limits_.largest_message);
  if (!trace_.empty()) trace_id_ = std::random_device()();
  for (int rank = 0; rank < options.ranks; ++rank) {
    members_.push_back(std::make_unique<Member>(*this, rank));
  }
}

World::~World() = default;

void World::plan(const Fault& fault) {
  Member& member = *members_[fault.rank];
  Member& other = *members_[fault.other];
  switch (fault.kind) {
    case Fault::Kind::crash: return agenda_.at(fault.at, [&] { crash(member); });
    case Fault::Kind::crash_at_step:
      member.crash_step = std::min(member.crash_step, fault.step);
      return;
    case Fault::Kind::crash_at_random_step:
      member.crash_step =
          std::min(member.crash_step, agenda_.random() % std::max<std::uint64_t>(fault.step, 1));
      return;
    case Fault::Kind::pause:
      return agenda_.at(fault.at, [&] {
        member.paused_until = std::max(member.paused_until, later(fault.at, fault.length));
      });
    case Fault::Kind::cut:
      if (fault.length < options_.host_timeout) return;
      return agenda_.at(later(fault.at, options_.host_timeout), [&] {
        if (member.interests.contains(fault.other)) give_up(member, fault.other);
        if (other.interests.contains(fault.rank)) give_up(other, fault.rank);
      });
    case Fault::Kind::slow: return;
  }
}

void World::step_soon(Member& member) {
  if (member.engine.done() || std::exchange(member.step_planned, true)) return;
  // Even without jitter a step takes time, or a rank that only yields would stop the clock.
  const Duration moment = agenda_.now() + 1ns + agenda_.jitter(100ns);
  agenda_.at(std::max(moment, member.paused_until), [this, &member] { step(member); });
}

void World::step(Member& member) {
  member.step_planned = false;
  Engine& engine = member.engine;
  if (engine.done()) return;
  if (agenda_.now() < member.paused_until) return step_soon(member);
  if (member.steps == member.crash_step) return crash(member);
  ++member.steps;
  ++steps_;
  const Loop::Entered entered(engine.loop);
  engine.loop.fire_timers();
  // A real rank runs many tasks between two polls, so this one must sometimes leave one out too.
  const bool polls = !engine.loop.has_ready() || agenda_.random() % 4 != 0;
  const bool heard = polls && engine.router.poll();
  const bool ran = engine.loop.has_ready();
  engine.loop.run_one(agenda_.random());
  if (heard || ran) {
    engine.end_turn();
    step_soon(member);
  }
  after_step(member);
}

void World::after_step(Member& member) {
  const Engine& engine = member.engine;
  if (engine.failure() && !member.crashed && !first_failure_) {
    const Error cause = to_error(engine.failure());
    first_failure_ =
        Error(cause.code(), fmt::format("rank {}: {}", engine.id, cause.what()),
              cause.ranks().empty() ? std::vector{engine.id} : cause.ranks(), cause.operation());
  }
  const bool sleeper =
      !engine.done() && engine.loop.has_work_timers() && member.paused_until != forever;
  sleepers_ += static_cast<int>(sleeper) - static_cast<int>(std::exchange(member.sleeper, sleeper));
  if (engine.done()) {
    if (std::exchange(member.counted_out, true)) return;
    --running_;
    report_.time = agenda_.now();
  } else if (const Duration deadline = engine.loop.next_deadline(); deadline < member.alarm) {
    member.alarm = deadline;
    const auto ring = [this, &member, deadline] {
      if (member.alarm != deadline) return;
      member.alarm = forever;
      if (member.engine.loop.next_deadline() <= deadline) return step_soon(member);
      after_step(member);
    };
    agenda_.at(deadline, ring, Agenda::Kind::alarm);
  }
}

void World::crash(Member& member) {
  Engine& engine = member.engine;
  if (engine.done()) return;
  member.crashed = true;
  report_.crashed.push_back(engine.id);
  announce_end(member, Fate::crashed);
  const Loop::Entered entered(engine.loop);
  engine.crash();
  while (!engine.done()) {
    if (!engine.loop.has_ready()) engine.loop.fire_next_timer();
    engine.loop.run_ready();
  }
  after_step(member);
}

void World::dial(Member& from, Member& to) {
  Duration idle{};
  const Duration there = wires_.arrival(from.engine.id, to.engine.id, 0, idle);
  if (there == forever) {
    return agenda_.at(later(agenda_.now(), options_.host_timeout),
                      [this, &from, rank = to.engine.id] { give_up(from, rank); });
  }
  agenda_.at(there, [&, this] { pick_up(from, to); });
}

void World::pick_up(Member& from, Member& to) {
  if (from.fate != Fate::alive || from.engine.router.linked(to.engine.id)) return;
  to.interests.insert(from.engine.id);
  if (to.fate != Fate::alive) return tell_of_end(from, to);
  if (agenda_.now() < to.paused_until) {
    return agenda_.at(to.paused_until, [&, this] { pick_up(from, to); });
  }
  auto [near, far] = wires_.connect(from.engine.id, to.engine.id);
  const auto hand_over = [this](Member& member, int peer, std::unique_ptr<Link> link) {
    const Loop::Entered entered(member.engine.loop);
    member.engine.router.link_up(peer, std::move(link));
    step_soon(member);
  };
  hand_over(to, from.engine.id, std::move(far));
  hand_over(from, to.engine.id, std::move(near));
}

void World::announce_end(Member& member, Fate fate) {
  if (member.fate != Fate::alive) return;
  member.fate = fate;
  const int rank = member.engine.id;
  for (const int peer : member.interests) tell_of_end(*members_[peer], member);
  if (fate == Fate::finished) return;
  for (const auto& other : members_) {
    if (!other->watched.empty() && other->watched[rank]) tell_of_end(*other, member);
  }
}

void World::tell_of_end(Member& listener, Member& ended) {
  Duration idle{};
  agenda_.at(wires_.arrival(ended.engine.id, listener.engine.id, 0, idle), [&, this] {
    Engine& engine = listener.engine;
    if (engine.done() || engine.router.linked(ended.engine.id)) return;
    const Loop::Entered entered(engine.loop);
    const int rank = ended.engine.id;
    if (ended.fate == Fate::crashed) {
      engine.router.peer_ended(rank, loss_of(rank, "died: it was crashed"));
    } else {
      engine.router.take_farewell(rank, ended.engine.router.farewell_for(engine.id));
    }
    step_soon(listener);
  });
}

void World::give_up(Member& listener, int silent) {
  Engine& engine = listener.engine;
  if (engine.done()) return;
  const Loop::Entered entered(engine.loop);
  engine.router.peer_ended(
      silent, loss_of(silent, "is lost: it has been silent for " + to_text(options_.host_timeout)));
  step_soon(listener);
}

bool World::can_go_on() const {
  // A watchdog may yet find that a rank is dead, so those that are due soon get their turn.
  constexpr Duration kWatchdogsTime = 1s;
  if (agenda_.next() == forever) return false;
  return agenda_.has_work() || sleepers_ > 0 ||
         agenda_.next() <= agenda_.last_work() + kWatchdogsTime;
}

std::string World::describe_waits() {
  constexpr std::size_t kLongest = 16'000;
  std::string text;
  std::vector<int> left_out;
  for (const auto& member : members_) {
    Engine& engine = member->engine;
    const Loop::Entered entered(engine.loop);
    if (engine.done()) continue;
    if (text.size() > kLongest) {
      left_out.push_back(engine.id);
    } else if (agenda_.now() < member->paused_until) {
      text += fmt::format("  rank {}  is paused\n", engine.id);
    } else {
      text += engine.describe_waits();
    }
  }
  if (!left_out.empty()) text += fmt::format("  and so on, for {}\n", name_ranks(left_out));
  text.pop_back();
  return text;
}

SimReport World::run(const App& app) {
  for (const Fault& fault : options_.faults) plan(fault);
  running_ = options_.ranks;
  for (const auto& member : members_) {
    member->engine.start(app);
    step_soon(*member);
  }
  while (running_ > 0 && steps_ < options_.step_limit && can_go_on()) agenda_.run_next();

  std::optional<Error> failure = first_failure_;
  if (running_ > 0) {
    std::vector<int> stuck;
    for (const auto& member : members_) {
      if (!member->engine.done()) stuck.push_back(member->engine.id);
    }
    const bool endless = steps_ >= options_.step_limit;
    const std::string headline =
        endless ? fmt::format("the job is still running after {} steps", steps_)
                : std::string("the job is deadlocked");
    if (!failure) {
      failure = Error(
          endless ? Code::timeout : Code::deadlock,
          fmt::format("{} at {}:\n{}", headline, to_text(agenda_.last_work()), describe_waits()),
          stuck);
    }
    for (const auto& member : members_) crash(*member);
  }
  if (failure) {
    throw Error(*failure);
  }
  for (const auto& member : members_) report_.steps.push_back(member->steps);
  return report_;
}

}  // namespace rondo::detail
