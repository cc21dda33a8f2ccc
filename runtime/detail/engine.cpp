#include <rondo/runtime/actor/actors.hpp>
#include <rondo/runtime/detail/engine.hpp>
#include <rondo/runtime/detail/log.hpp>
#include <rondo/runtime/rank.hpp>

#include <fmt/core.h>

namespace rondo {

int Rank::id() const noexcept { return engine_.id; }
int Rank::size() const noexcept { return engine_.size; }
Duration Rank::now() const { return engine_.loop.now(); }
Task<> Rank::sleep(Duration length) { return detail::sleep_for(length); }
std::uint64_t Rank::random() { return engine_.host.random(); }

Rank& this_rank() { return detail::Loop::current().engine().rank(); }

namespace detail {

Engine::Engine(Host& host, int id, int size, const Limits& limits)
    : host(host),
      id(id),
      size(size),
      limits(limits),
      loop(host, this),
      router(*this),
      actors(std::make_unique<Actors>(*this)),
      rank_(std::make_unique<Rank>(*this)) {
  log_level();  // A wrong RONDO_LOG is reported here, and not in the middle of something.
}

Engine::~Engine() {
  const Loop::Entered entered(loop);
  services_.clear();
  actors.reset();
}

void Engine::start(App app) {
  const Loop::Entered entered(loop);
  actors->start();  // Here, as a message from a quicker rank can come before this one's first step.
  loop.start(life_, live(std::move(app)));
}

Task<> Engine::join_and_run(const App& app) {
  co_await host.join();
  joined_ = true;
  changed.wake_all();
  const Span span(tracer.get(), [] { return "app"; });
  co_await app(*rank_);
}

Task<> Engine::joined() {
  // Even when it has, so as not to overtake a caller that was woken and has not run yet.
  if (joined_) co_await Yield();
  while (!joined_) co_await changed.wait("the rank to join its job");
}

Task<> Engine::record_failure(Task<> step) {
  try {
    co_await step;
  } catch (...) {
    fail(std::current_exception());
  }
}

Task<> Engine::live(App app) {
  program_.spawn_for(nullptr, record_failure(join_and_run(app)), "app");
  co_await record_failure(program_.join());
  ending_ = true;
  co_await record_failure(actors->shut_down());
  fail_if_anything_was_lost();
  co_await record_failure(router.close(failure_as_error()));
  fail_if_anything_was_lost();
  router.sever();
  co_await host.leave();
}

void Engine::fail_if_anything_was_lost() {
  if (failure_) return;
  std::optional<Error> error = unobserved->first();
  if (!error) error = router.untaken();
  if (error) fail(std::make_exception_ptr(*error));
}

void Engine::Life::finished(std::exception_ptr failure) {
  if (failure) engine_.fail(failure);
  engine_.monitor_.disarm();
  engine_.tracer.reset();
  engine_.done_ = true;
}

void Engine::fail(const std::exception_ptr& failure) {
  if (!failure_) {
    note_loss(to_error(failure));
    failure_ = failure;
    program_.cancel();
    if (ending_) actors->cut_short();
  } else if (!is_cancellation(failure) && !loop.abandoned()) {
    log(Level::info, [&] { return fmt::format("a later failure: {}", to_error(failure).what()); });
  }
}

void Engine::note_loss(const Error& loss) {
  if (failure_ || loss.code() != Code::rank_lost || loss.ranks().empty()) return;
  const int lost = loss.ranks().front();
  if (lost != id && !std::exchange(noted_loss_, true)) host.tell_launcher_of_loss(lost);
}

std::optional<Error> Engine::failure_as_error() const {
  if (!failure_) return std::nullopt;
  return to_error(failure_);
}

void Engine::crash() {
  router.sever();
  fail(std::make_exception_ptr(Error(Code::cancelled, "the rank was ended from outside", {id})));
  loop.abandon();
  monitor_.disarm();
}

void Engine::end_turn() {
  actors->remote().pay_credits();
  if (!done_) monitor_.stir();
}

std::string Engine::describe_waits() const {
  std::vector<const Fiber*> all;
  for (const Fiber& fiber : loop.fibers()) all.push_back(&fiber);
  return describe_waits(all);
}

std::string Engine::describe_waits(const std::vector<const Fiber*>& fibers) const {
  constexpr std::size_t kMostLines = 40;
  std::vector<std::string> lines;
  for (const Fiber* fiber : fibers) {
    if (fiber->wait() == nullptr) {
      if (fiber != loop.fiber()) lines.push_back(fiber->name() + " is busy");
    } else if (const std::string what = fiber->wait()->describe(); !what.empty()) {
      lines.push_back(fmt::format("{} waits for {}", fiber->name(), what));
    }
  }
  std::string text;
  for (std::size_t i = 0; i < std::min(lines.size(), kMostLines); ++i) {
    text += fmt::format("  rank {}  {}\n", id, lines[i]);
  }
  if (lines.size() > kMostLines) {
    text += fmt::format("  rank {}  and {} more tasks wait\n", id, lines.size() - kMostLines);
  }
  return text.empty() ? fmt::format("  rank {}  waits for nothing that has a name\n", id) : text;
}

}  // namespace detail
}  // namespace rondo
