#include <rondo/runtime/net/membership.hpp>
#include <rondo/runtime/task/log.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cassert>

namespace rondo::detail {
namespace {

/// The sender's last frame, with an ExitRecord.
struct Goodbye {
  static constexpr auto kKind = frame_kind(Protocol::membership, 1);
};
/// These two carry News.
struct Gossip {
  static constexpr auto kKind = frame_kind(Protocol::membership, 2);
};
struct FateAnswer {
  static constexpr auto kKind = frame_kind(Protocol::membership, 3);
  int rank;
  int is_final;
};
struct FateQuestion {
  static constexpr auto kKind = frame_kind(Protocol::membership, 4);
  int rank;
};

}  // namespace

Membership::Membership(Engine& engine, Router& router, Channels& channels,
                       PeerMap<DeliveryCounter>& deliveries)
    : engine_(engine),
      router_(router),
      deliveries_(deliveries),
      notice_log_(engine, router, channels, gone_) {
  router.attach(Protocol::membership, *this);
}

const Error& Membership::cause_of(int peer) const {
  const auto known = causes_.find(peer);
  if (known != causes_.end()) return known->second;
  if (forgotten_.contains(peer)) {
    return causes_.emplace(peer, loss_of(peer, "is no longer in the job")).first->second;
  }
  assert(known_.finished.contains(peer));
  return causes_.emplace(peer, ending_of(peer, std::nullopt)).first->second;
}

const Error* Membership::rumour_of(int peer) const {
  const auto found = known_.rumours.find(peer);
  return found != known_.rumours.end() ? &found->second : nullptr;
}

void Membership::hear(News news) {
  keep_known(news.finished, engine_.numbered);
  news.finished -= forgotten_;
  for (auto* table : {&news.failures, &news.rumours}) {
    std::erase_if(*table, [this](const auto& loss) {
      return loss.first < 0 || loss.first >= engine_.numbered || forgotten_.contains(loss.first);
    });
  }
  // First, so that nobody is blamed for leaving a group that it had revoked.
  for (Notice& notice : news.notices) notice_log_.adopt(std::move(notice));
  news.finished -= known_.finished;
  news.finished.erase(engine_.id);
  if (!news.finished.empty()) {
    known_.finished |= news.finished;
    ended_ |= news.finished;
    // Nobody waits for a rank that was never dialled, so those go at once, in any number.
    const std::vector<int> wanted = router_.wanted_among(news.finished);
    gone_ |= news.finished -= RankSet::of(wanted);
    for (const int peer : wanted) settle(peer);
  }
  for (const auto& [rank, cause] : news.failures) {
    note_loss(known_.failures, rank, cause);
    if (rank == engine_.id) continue;
    ended_.insert(rank);
    settle(rank);
  }
  for (const auto& [rank, cause] : news.rumours) {
    note_loss(known_.rumours, rank, cause);
    if (rank != engine_.id) router_.open(rank);  // Each rank sees for itself.
  }
  mend_soon();
}

void Membership::mend_soon() {
  if (!is_leaving_ && !mending_.armed()) mending_.arm_in(std::chrono::milliseconds(100));
}

void Membership::begin_among(const RankSet& members) {
  ended_ = gone_ = forgotten_ = RankSet(0, engine_.numbered) - members;
}

void Membership::retire_all_but(const RankSet& members) {
  constexpr std::ptrdiff_t kRemembered = 64;
  const std::ptrdiff_t old = std::ssize(retired_) - kRemembered;
  const RankSet added = RankSet(0, engine_.numbered) - members - forgotten_ - RankSet::of(retired_);
  std::ranges::copy(added.ranks(), std::back_inserter(retired_));
  mend_soon();
  if (old > 0) {
    const RankSet oldest = RankSet::of(std::span(retired_).first(old));
    for (const int rank : oldest.ranks()) declare(rank, loss_of(rank, "is no longer in the job"));
    retired_.erase(retired_.begin(), retired_.begin() + old);
    forgotten_ |= oldest;
  }
  router_.forget(forgotten_);
}

void Membership::forget(const RankSet& ranks) {
  const auto is_one = [&](int rank) { return ranks.contains(rank); };
  for (auto* table : {&known_.failures, &known_.rumours, &causes_}) {
    std::erase_if(*table, [&](const auto& entry) { return is_one(entry.first); });
  }
  known_.finished -= ranks;
  std::erase_if(lost_, is_one);
  std::erase_if(held_, is_one);
  deliveries_.forget(ranks);
  notice_log_.prune();
  on_forget(ranks);
}

void Membership::note_loss(std::map<int, Error>& table, int rank, const Error& cause) {
  if (rank == engine_.id || !table.emplace(rank, shortened(cause)).second || is_leaving_) return;
  unspread_.push_back(rank);
  // A loss often ends every rank at once, and those need not all tell each other.
  if (!spreading_.armed()) spreading_.arm_in(std::chrono::milliseconds(1));
}

void Membership::release(int peer) {
  held_.erase(peer);
  settle(peer);
}

void Membership::settle(int peer) {
  if (!ended_.contains(peer) || router_.linked(peer) || held_.contains(peer)) return;
  declare(peer, ending(peer));
}

Error Membership::ending(int peer) const {
  const auto failure = known_.failures.find(peer);
  return failure != known_.failures.end() ? failure->second : ending_of(peer, std::nullopt);
}

void Membership::give_up_on(int peer, const Error& loss) {
  if (gone_.contains(peer)) return;
  if (!ended_.contains(peer)) note_loss(known_.rumours, peer, loss);
  declare(peer, loss);
}

void Membership::declare(int peer, const Error& cause) {
  assert(peer != engine_.id);
  if (gone_.contains(peer)) return;
  const Error& kept = causes_.emplace(peer, cause).first->second;
  const bool has_finished = kept.code() == Code::rank_finished;
  gone_.insert(peer);
  ended_.insert(peer);
  end_inquiry(peer);
  if (!has_finished) lost_.push_back(peer);
  if (!is_leaving_) engine_.note_loss(kept);
  // A rank that has heard this one's goodbye drops the link.
  log(has_finished || is_leaving_ ? LogLevel::debug : LogLevel::info,
      [&] { return fmt::format("rank {} is gone: {}", peer, kept.what()); });
  router_.remove(peer, kept);
  mend_soon();
  // One that has heard this rank's goodbye checks both ways itself, and may send no counts.
  if (has_finished && !is_leaving_) check_deliveries(peer);
}

void Membership::check_deliveries(int peer) {
  const DeliveryCounter* counter = deliveries_.find(peer);
  if (const auto dropped =
          counter != nullptr ? counter->undelivered(engine_.id, peer) : std::nullopt) {
    engine_.unobserved->add(UnobservedErrors::Cause::end_of(peer), *dropped);
  }
}

void Membership::add_loss(News& news, int rank) const {
  if (const auto failure = known_.failures.find(rank); failure != known_.failures.end()) {
    news.failures.insert(*failure);
  } else if (const Error* rumour = rumour_of(rank)) {
    news.rumours.emplace(rank, *rumour);
  }
}

void Membership::spread_losses() {
  constexpr std::size_t kLossesAFrame = 8;
  News news{.notices = notice_log_.notices()};
  for (std::size_t i = 0; i < unspread_.size();) {
    add_loss(news, unspread_[i]);
    if (++i % kLossesAFrame != 0 && i < unspread_.size()) continue;
    const std::vector<std::byte> bytes = to_bytes(std::exchange(news, {}));
    for (const int peer : router_.linked_ranks()) {
      router_.post(peer, FrameHeader::of(Gossip()), bytes);
    }
  }
  unspread_.clear();
}

/// However many ranks have gone, the rest then form a ring, on which every death is seen.
void Membership::link_to_heirs() {
  for (const int step : {1, -1}) {
    const int heir = ended_.first_outside(engine_.id + step, step, engine_.numbered);
    if (heir != engine_.id) router_.open(heir);
  }
}

bool Membership::inquire(int peer) {
  const bool is_final = collect_exits();
  if (ended_.contains(peer)) return false;
  unreachable_.insert(peer);
  RankSet skipped = ended_;
  skipped |= unreachable_;
  Inquiry& inquiry = inquiries_[peer];
  std::map<int, int> denials;  // One that has ceased to be an heir may since have been told more.
  for (const int step : {1, -1}) {
    const int heir = skipped.first_outside(peer, step, engine_.numbered);
    if (heir == engine_.id) {
      inquiry.denials[heir] += is_final ? 1 : 0;
    } else if (inquiry.asked.insert(heir).second) {
      router_.post(heir, FrameHeader::of(FateQuestion{peer}));
    }
    denials[heir] = inquiry.denials[heir];
  }
  inquiry.denials = std::move(denials);
  return std::ranges::any_of(inquiry.denials, [](const auto& each) { return each.second >= 2; });
}

void Membership::end_inquiry(int peer) {
  inquiries_.erase(peer);
  unreachable_.erase(peer);
}

void Membership::answer_inquiry(int peer, int about) {
  const bool is_final = collect_exits();
  News news{.finished = known_.finished.around(about), .notices = notice_log_.notices()};
  add_loss(news, about);
  router_.post(peer, FrameHeader::of(FateAnswer{about, is_final ? 1 : 0}), to_bytes(news));
}

void Membership::begin_leaving() {
  is_leaving_ = true;
  spreading_.disarm();
  mending_.disarm();
  if (const std::optional<Error> failure = engine_.failure_as_error()) {
    known_.failures.emplace(engine_.id, shortened(ending_of(engine_.id, failure)));
  } else {
    known_.finished.insert(engine_.id);
  }
}

std::vector<std::byte> Membership::exit_record(int peer, bool is_heir) const {
  ExitRecord record;
  if (is_heir) {
    record.news = known_;
  } else if (known_.finished.contains(engine_.id)) {
    record.news.finished.insert(engine_.id);
  } else {
    add_loss(record.news, engine_.id);
  }
  record.news.notices = notice_log_.notices();
  if (const DeliveryCounter* counter = deliveries_.find(peer)) record.counts = counter->own;
  return to_bytes(record);
}

void Membership::say_goodbye(int peer) {
  router_.post(peer, FrameHeader::of(Goodbye()), exit_record(peer, false));
}

void Membership::hear_exit(int peer, Bytes record) {
  auto words = from_bytes<ExitRecord>(record);
  const bool has_finished = words.news.finished.contains(peer);
  if (!has_finished && !words.news.failures.contains(peer)) {
    throw Error(Code::protocol, "it left without saying how it had ended");
  }
  if (has_finished && words.counts.sent + words.counts.taken > 0 && !gone_.contains(peer)) {
    deliveries_[peer].theirs = words.counts;
  }
  if (has_finished && is_leaving_ && !gone_.contains(peer)) check_deliveries(peer);
  hear(std::move(words.news));
}

void Membership::on_frame(int peer, const Frame& frame) {
  switch (frame.header.kind) {
    case NoticeLog::Posted::kKind: return notice_log_.read(from_bytes<Notice>(frame.payload));
    case Gossip::kKind: return hear(from_bytes<News>(frame.payload));
    case Goodbye::kKind: hear_exit(peer, frame.payload); return declare(peer, ending(peer));
    case FateQuestion::kKind:
      if (!is_leaving_) answer_inquiry(peer, frame.header.as<FateQuestion>().rank);
      return;
    case FateAnswer::kKind: {
      hear(from_bytes<News>(frame.payload));
      const auto answer = frame.header.as<FateAnswer>();
      const auto inquiry = inquiries_.find(answer.rank);
      if (inquiry != inquiries_.end() && inquiry->second.asked.erase(peer) > 0) {
        inquiry->second.denials[peer] += answer.is_final != 0 ? 1 : 0;
      }
      return;
    }
    default: refuse_unknown_frame();
  }
}

}  // namespace rondo::detail
