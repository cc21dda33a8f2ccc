#include <rondo/collectives/detail/watchdog.hpp>
#include <rondo/runtime/detail/log.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::detail {
namespace {

using namespace std::chrono_literals;

/// Reading the clock for every call would cost too much, so progress is only sampled this often.
constexpr Duration kTick = 100ms;
constexpr Duration kTimeToAnswer = 500ms;

}  // namespace

void Watchdog::start_over() {
  stage_ = Stage::moving;
  arm_in(std::min(kTick, timeout_ / 4));
}

void Watchdog::fire() {
  if (!in_call_) return;
  switch (stage_) {
    case Stage::moving:
      if (std::exchange(progressed_, false)) {
        moved_at_ = engine_.loop.now();
        return start_over();
      }
      stage_ = Stage::stalled;
      limit_ = std::min(timeout_, Limits::kWarnAfter);
      arm_at(moved_at_ + limit_);
      engine_.router.watch(group_.members);
      return owner_.stalled();
    case Stage::stalled: return call_roll();
    case Stage::calling_roll: return judge();
  }
}

void Watchdog::call_roll() {
  stage_ = Stage::calling_roll;
  answers_.assign(engine_.size, Answer::none);
  answers_[engine_.id] = Answer::arrived;
  for (const int member : group_.members) {
    if (member != engine_.id) {
      engine_.router.post(member, {.kind = FrameKind::roll_call, .channel = group_.channel.id()});
    }
  }
  arm_in(kTimeToAnswer);
}

void Watchdog::present(int member, std::uint32_t begun) {
  if (stage_ != Stage::calling_roll) return;
  answers_[member] =
      static_cast<std::int32_t>(begun - number_) > 0 ? Answer::arrived : Answer::behind;
}

void Watchdog::judge() {
  std::vector<int> members = group_.members;
  std::ranges::sort(members);
  std::vector<int> late;
  std::vector<int> behind;
  std::vector<int> silent;
  for (const int member : members) {
    if (answers_[member] == Answer::arrived || engine_.router.lost(member) != nullptr) continue;
    late.push_back(member);
    (answers_[member] == Answer::behind ? behind : silent).push_back(member);
  }
  std::string who;
  if (!behind.empty()) who = name_ranks(behind) + " has not made this call";
  if (behind.size() > 1) who = name_ranks(behind) + " have not made this call";
  if (!silent.empty()) {
    who += fmt::format("{}{} {} not answer (computing, blocked, stopped, or not yet in the group)",
                       who.empty() ? "" : ", and ", name_ranks(silent),
                       silent.size() > 1 ? "do" : "does");
  }
  if (who.empty()) who = "every rank has made the call, so a link is stuck";

  if (limit_ >= timeout_) {
    return owner_.timed_out(
        {Code::timeout,
         fmt::format("{}, timed out after {}: {}", owner_.describe_call(), to_text(timeout_), who),
         late});
  }
  // One warning is enough, so it is left to the lowest rank that waits.
  if (*std::ranges::find_if(members, [&](int m) { return answers_[m] == Answer::arrived; }) ==
      engine_.id) {
    log(Level::warning, [&] {
      return fmt::format("{}, has waited for {}: {}", owner_.describe_call(), to_text(limit_), who);
    });
  }
  stage_ = Stage::stalled;
  limit_ = timeout_;
  arm_at(later(moved_at_, timeout_));
}

}  // namespace rondo::detail
