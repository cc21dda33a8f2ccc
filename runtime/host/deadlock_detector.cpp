#include <rondo/runtime/host/deadlock_detector.hpp>

namespace rondo::detail {
namespace {

using namespace std::chrono_literals;

/// No group has it.
constexpr std::uint64_t kDeadlockChannel = 7;
constexpr Duration kShortestSurvey = 250ms;
constexpr Duration kLongestSurvey = 8s;

/// A notice, with the report.
struct Deadlocked {
  static constexpr auto kKind = frame_kind(Protocol::channels, 0);
};

}  // namespace

DeadlockDetector::DeadlockDetector(Engine& engine, Network& network, WaitMonitor& monitor)
    : Timer(Kind::watchdog), engine_(engine), network_(network), monitor_(monitor) {
  network.channels.attach(kDeadlockChannel, *this);
}

bool DeadlockDetector::is_idle() const {
  return !is_stopped_ && !network_.is_dialling() && !network_.router.has_rma() &&
         monitor_.is_idle();
}

void DeadlockDetector::suspect() {
  const int lowest = network_.membership.gone().first_outside(0, 1, engine_.numbered);
  if (survey_ || lowest != engine_.id || !is_idle()) return;
  pause_ = kShortestSurvey;
  begin_survey();
}

void DeadlockDetector::stop() {
  is_stopped_ = true;
  disarm();
  survey_.reset();
}

void DeadlockDetector::begin_survey() {
  steps_ = engine_.loop.steps();
  survey_.emplace(network_.surveys, kDeadlockChannel, still_ ? 1 : 0, std::nullopt);
  arm_in(network_.router.has_links() ? pause_ : Duration());
}

void DeadlockDetector::answer(int /*initiator*/, std::uint64_t question, Findings& findings) {
  if (!is_idle()) return;
  findings.agreed.insert(engine_.id);
  findings.activity = engine_.loop.steps();
  const std::vector<int> peers = network_.router.linked_ranks();
  findings.linked = RankSet::of(peers);
  for (const int peer : peers) {
    const std::uint64_t sent = network_.router.traffic(peer).sent;
    const std::uint64_t received = network_.router.traffic(peer).received;
    findings.activity += sent + received;
    findings.frames_in_flight += static_cast<std::int64_t>(sent - received);
  }
  if (question != 0) findings.reports.emplace(engine_.id, describe_waits(engine_));
}

void DeadlockDetector::fire() {
  const Findings findings = std::move(survey_->findings);
  survey_.reset();
  RankSet may_go_on(0, engine_.numbered);
  may_go_on -= findings.gone;
  may_go_on |= findings.linked;  // A rank that only some have lost may still write to the others.
  may_go_on |= findings.answered;
  may_go_on -= findings.agreed;

  const auto before = std::exchange(still_, std::nullopt);
  if (may_go_on.empty() && findings.frames_in_flight == 0) {
    still_.emplace(findings.agreed.size(), findings.activity);
  }
  if (still_ && still_ == before) {
    still_.reset();
    const std::vector<int> stuck = findings.agreed.ranks();
    return end_job(
        {Code::deadlock,
         wait_report("the job is deadlocked", engine_.loop.now(), findings.reports, stuck), stuck});
  }
  if (!still_) pause_ = std::min(2 * pause_, kLongestSurvey);
  if (steps_ == engine_.loop.steps() && is_idle()) return begin_survey();
  still_.reset();
}

void DeadlockDetector::end_job(const Error& report) {
  if (!std::exchange(has_reported_, true)) {
    network_.membership.notice_log().post(FrameHeader::of(Deadlocked(), kDeadlockChannel),
                                          to_bytes(report), 0, {0, engine_.numbered});
  }
  monitor_.break_deadlock(report);
}

void DeadlockDetector::on_frame(int /*peer*/, const Frame& frame) {
  if (frame.header.kind != Deadlocked::kKind) refuse_unknown_frame();
  if (!has_reported_) end_job(from_bytes<Error>(frame.payload));
}

}  // namespace rondo::detail
