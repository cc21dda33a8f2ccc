#include <rondo/runtime/host/lifecycle.hpp>
#include <rondo/runtime/host/rank_status.hpp>

namespace rondo::detail {

Lifecycle::Lifecycle(Host& host, Platform& platform, const Settings& settings, const Limits& limits,
                     Hooks hooks)
    : engine(host, settings.rank, settings.size, limits),
      network(engine),
      platform_(platform),
      settings_(settings),
      hooks_(std::move(hooks)),
      joiner_(engine, platform, settings),
      rank_(engine),
      monitor_(engine, [this] { detector_.suspect(); }),
      detector_(engine, network, monitor_) {
  engine.network = &network;
  engine.rank = &rank_;
  engine.actors = &actors_.emplace(engine, network);
  remote_.emplace(*actors_, network);
  network.admissions.on_change = [this] {
    engine.outlive_losses();
    remote_->share_mailboxes_among(static_cast<int>(network.admissions.lineup().members.size()));
    if (hooks_.regrouped && !settings_.alone()) hooks_.regrouped();
  };
  engine.on_failure = [this] {
    program_.cancel();
    if (engine.is_ending) actors_->cut_short();
  };
}

Lifecycle::~Lifecycle() {
  const Loop::Entered entered(engine.loop);
  engine.services.clear();
  engine.actors = nullptr;
  remote_.reset();
  actors_.reset();
}

void Lifecycle::start(App app) {
  const Loop::Entered entered(engine.loop);
  engine.loop.start(life_, live(std::move(app)));
}

Task<> Lifecycle::join_and_run(const App& app) {
  std::optional<JobAccess> access;
  if (!settings_.alone()) {
    access = co_await joiner_.join();
    access->serve_watcher = serve_watcher;
    engine.has_secret = !secret().empty();
  }
  start_system_actors();
  remote_->share_mailboxes_among(engine.size);
  if (access) network.open(platform_, std::move(*access));
  access.reset();
  hooks_.met();
  if (!settings_.alone()) co_await network.join(settings_.limits.timeout);
  if (hooks_.before_program) co_await hooks_.before_program();
  engine.has_joined = true;
  engine.changed.wake_all();
  const Span span(engine.tracer.get(), [] { return "app"; });
  co_await app(rank_);
}

Task<> Lifecycle::run_program(const App& app) {
  try {
    co_await join_and_run(app);
  } catch (const Error& error) {
    // When a whole job is told to end, news of the others may overtake the cancellation.
    const bool is_expected = error.code() == Code::cancelled || error.code() == Code::rank_lost;
    if (!early_end_ || !is_expected) throw;
  }
}

bool Lifecycle::end_early(const std::exception_ptr& cause) {
  if (engine.is_ending || engine.failure()) return false;
  early_end_ = cause;
  unwinding_.emplace(engine.loop);
  program_.cancel();
  return true;
}

Task<> Lifecycle::record_failure(Task<> step) {
  try {
    co_await step;
  } catch (...) {
    engine.fail(std::current_exception());
  }
}

Task<> Lifecycle::live(App app) {
  program_.spawn_for(nullptr, record_failure(run_program(app)), "app");
  co_await record_failure(program_.join());
  engine.is_ending = true;
  co_await record_failure(actors_->shut_down(static_cast<bool>(early_end_)));
  co_await record_failure(remote_->close(static_cast<bool>(engine.failure())));
  if (early_end_) engine.fail(early_end_);
  unwinding_.reset();
  fail_if_anything_was_lost();
  detector_.stop();
  co_await record_failure(network.leave());
  fail_if_anything_was_lost();
  co_await network.close();
  co_await joiner_.leave();
}

void Lifecycle::fail_if_anything_was_lost() {
  if (engine.failure()) return;
  std::optional<Error> error = engine.unobserved->first();
  if (!error) error = network.untaken();
  if (error) engine.fail(*error);
}

void Lifecycle::Life::finished(std::exception_ptr failure) {
  if (failure) rank_.engine.fail(failure);
  rank_.monitor_.disarm();
  rank_.engine.tracer.reset();
  rank_.done_ = true;
}

void Lifecycle::crash() {
  network.sever();
  engine.fail(Error(Code::cancelled, "the rank was ended from outside", {engine.id}));
  engine.loop.abandon();
  monitor_.disarm();
  detector_.stop();
}

}  // namespace rondo::detail
