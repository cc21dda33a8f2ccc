#include <rondo/collectives/group/watchdog.hpp>
#include <rondo/runtime/task/deadline.hpp>

#include <fmt/core.h>

#include <bit>

namespace rondo::detail {
namespace {

using namespace std::chrono_literals;

/// Reading the clock for every call would cost too much, so progress is only sampled this often.
constexpr Duration kTick = 100ms;
constexpr Duration kTimeToAnswer = 500ms;
constexpr Duration kHeadStart = 10ms;

}  // namespace

void Watchdog::start_over() {
  stop();
  set_kind(Deadline::kind_for(timeout_));
  arm_in(std::min(kTick, timeout_ / 4));
}

void Watchdog::stop() noexcept {
  disarm();
  stage_ = Stage::moving;
  survey_.reset();
}

void Watchdog::note_loss(const Error& cause) {
  if (!loss_) loss_ = cause;
  if (stage_ == Stage::moving) return;
  revocation_.revoke(calls_.number(), calls_.failure_of(calls_.number(), calls_.call(), *loss_));
}

void Watchdog::wait_until(Duration limit) {
  stage_ = Stage::stalled;
  limit_ = limit;
  const auto turn = std::bit_width(static_cast<unsigned>(group_.rank));
  arm_at(later(moved_at_ + turn * kHeadStart, limit));
}

std::uint64_t Watchdog::question() const noexcept {
  return std::uint64_t{limit_ >= timeout_ ? 1U : 0U} << 32U | calls_.number();
}

void Watchdog::fire() {
  if (!calls_.in_call()) return;
  if (stage_ == Stage::surveying) return judge();
  const Duration now = engine_.loop.now();
  if (stage_ == Stage::moving) {
    if (std::exchange(progressed_, false)) {
      moved_at_ = now;
      return start_over();
    }
    wait_until(std::min(timeout_, Limits::kWarnAfter));
    if (loss_) note_loss(*loss_);
    return;
  }
  if (heard_ && heard_->question == question()) {
    if (limit_ < timeout_) return wait_until(timeout_);
    // Its initiator is about to revoke the call, unless it dies first.
    if (now < heard_->moment + 2 * kTimeToAnswer) return arm_at(heard_->moment + 2 * kTimeToAnswer);
  }
  stage_ = Stage::surveying;
  survey_ = std::make_unique<Surveys::Survey>(engine_.network->surveys, group_.context.channel(),
                                              question(), group_.roster->set);
  arm_in(kTimeToAnswer);
}

void Watchdog::answer(int initiator, std::uint64_t question, Findings& findings) {
  if (call_order(calls_.number(), static_cast<std::uint32_t>(question)) >= 0) {
    findings.agreed.insert(engine_.id);
  }
  if (initiator == engine_.id) return;
  if (heard_ && heard_->question == question) initiator = std::min(initiator, heard_->initiator);
  heard_ = {initiator, question, engine_.loop.now()};
}

void Watchdog::judge() {
  const Findings findings = std::move(std::exchange(survey_, nullptr)->findings);
  RankSet late = group_.roster->set;
  late -= findings.agreed;
  late -= findings.gone;
  RankSet silent = late;
  silent -= findings.answered;
  RankSet behind = late;
  behind -= silent;

  std::string who;
  if (!behind.empty()) {
    who = fmt::format("{} {} not made this call", name_ranks(behind.ranks()),
                      behind.size() > 1 ? "have" : "has");
  }
  if (!silent.empty()) {
    who += fmt::format("{}{} {} not answer (computing, blocked, stopped, or not yet in the group)",
                       who.empty() ? "" : ", and ", name_ranks(silent.ranks()),
                       silent.size() > 1 ? "do" : "does");
  }
  if (who.empty()) who = "every rank has made the call, so a link is stuck";

  if (limit_ >= timeout_) {
    revocation_.revoke(calls_.number(), {Code::timeout,
                                         fmt::format("{}, timed out after {}: {}",
                                                     calls_.describe(), to_text(timeout_), who),
                                         late.ranks(), name_of(calls_.call().operation)});
    return;
  }
  if (!heard_ || heard_->question != question() || engine_.id < heard_->initiator) {
    log(LogLevel::warning, [&] {
      return fmt::format("{}, has waited for {}: {}", calls_.describe(), to_text(limit_), who);
    });
  }
  wait_until(timeout_);
}

}  // namespace rondo::detail
