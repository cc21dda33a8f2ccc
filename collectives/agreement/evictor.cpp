#include <rondo/collectives/agreement/evictor.hpp>
#include <rondo/runtime/task/log.hpp>

#include <fmt/core.h>

namespace rondo::detail {
namespace {

/// A notice, with the ranks.
struct Evicted {
  static constexpr auto kKind = frame_kind(Protocol::channels, 0);
  std::int64_t waited_ns;
};

constexpr Duration kTimeToAnswerEviction = std::chrono::milliseconds(500);

}  // namespace

Evictor::Evictor(Engine& engine, const Group& group, const CallChecker& calls,
                 Revocation& revocation, Agreement& agreement)
    : engine_(engine),
      network_(*engine.network),
      group_(group),
      calls_(calls),
      revocation_(revocation),
      agreement_(agreement),
      channel_(group.context.channel(ContextId::Use::eviction)) {
  network_.channels.attach(channel_, *this);
}

void Evictor::set_limit(Limit limit) {
  limit_ = limit;
  survey_.reset();
  set_kind(limit.kind);
  if (limit.length != forever) arm_in(period());
}

std::optional<std::uint64_t> Evictor::position() const noexcept {
  if (!calls_.in_call() && open_calls_ == 0) return std::nullopt;
  return std::uint64_t{other_calls_} << 32U | calls_.number();
}

bool Evictor::has_waited_enough() const {
  return sampled_ && sampled_ == position() && engine_.loop.now() - since_ >= limit_.length;
}

void Evictor::fire() {
  arm_in(period());
  if (survey_) {
    const Findings findings = std::move(survey_->findings);
    survey_.reset();
    if (has_waited_enough() && 2 * findings.activity > group_.members.size()) {
      evict(group_.roster->set - findings.agreed - network_.membership.ended(), limit_.length);
    }
  } else if (const auto now = position(); std::exchange(sampled_, now) != now) {
    since_ = engine_.loop.now();
  } else if (has_waited_enough() && engine_.loop.now() >= quiet_until_) {
    survey_.emplace(network_.surveys, channel_, 0, group_.roster->set);
    arm_in(std::min(kTimeToAnswerEviction, limit_.length));
  }
}

void Evictor::answer(int initiator, std::uint64_t /*question*/, Findings& findings) {
  if (position()) findings.agreed.insert(engine_.id);
  findings.activity = has_waited_enough() ? 1 : 0;
  if (initiator < engine_.id && limit_.length != forever) {
    quiet_until_ = engine_.loop.now() + 2 * (period() + kTimeToAnswerEviction);
  }
}

void Evictor::evict(const RankSet& ranks, Duration waited) {
  const RankSet added = ranks - evicted_;
  if (added.empty()) return;
  evicted_ |= added;
  const auto loss = [waited](int rank) {
    return loss_of(rank,
                   fmt::format("was evicted: most members had waited {} for it", to_text(waited)));
  };
  if (evicted_.contains(engine_.id)) return withdraw(loss(engine_.id));
  network_.membership.notice_log().post(FrameHeader::of(Evicted{waited.count()}, channel_),
                                        to_bytes(evicted_), evicted_.size(), group_.roster->set);
  for (const int rank : added.ranks()) {
    if (engine_.id == (group_.roster->set - evicted_).at(0)) {
      log(LogLevel::warning, [&] { return std::string(loss(rank).what()); });
    }
    network_.membership.give_up_on(rank, loss(rank));
  }
  engine_.host.tell_launcher_of_eviction(added);
}

void Evictor::withdraw(const Error& cause) {
  set_limit({});
  revocation_.revoke(calls_.open_number(), cause);
  agreement_.give_up(cause);
}

void Evictor::on_frame(int peer, const Frame& frame) {
  group_.check_sender(peer);
  if (frame.header.kind != Evicted::kKind) refuse_unknown_frame();
  const auto ranks = from_bytes<RankSet>(frame.payload);
  if (!(ranks - group_.roster->set).empty()) {
    throw Error(Code::protocol, "it spoke of a rank that is not in the group");
  }
  evict(ranks, Duration(frame.header.as<Evicted>().waited_ns));
}

}  // namespace rondo::detail
