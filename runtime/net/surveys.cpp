#include <rondo/runtime/net/surveys.hpp>
#include <rondo/runtime/task/wait_monitor.hpp>

namespace rondo::detail {
namespace {

struct SurveyQuestion {
  static constexpr auto kKind = frame_kind(Protocol::surveys, 0);
  int initiator;
  std::uint32_t serial;
  std::uint64_t question;
  std::uint16_t open_before;  ///< The initiator's surveys are over, but for this many of the last.
  std::uint8_t spreads;
};
/// It carries Findings.
struct SurveyAnswer {
  static constexpr auto kKind = frame_kind(Protocol::surveys, 1);
  int initiator;
  std::uint32_t serial;
};

}  // namespace

void Findings::add(Findings more) {
  answered |= more.answered;
  agreed |= more.agreed;
  gone |= more.gone;
  linked |= more.linked;
  activity += more.activity;
  frames_in_flight = static_cast<std::int64_t>(static_cast<std::uint64_t>(frames_in_flight) +
                                               static_cast<std::uint64_t>(more.frames_in_flight));
  reports.merge(more.reports);
  std::size_t length = 0;
  std::erase_if(reports, [&](const auto& report) {
    return std::exchange(length, length + report.second.size()) > kLongestWaitReport;
  });
}

Surveys::Survey::Survey(Surveys& surveys, std::uint64_t channel, std::uint64_t question,
                        const std::optional<RankSet>& members)
    : findings(surveys.own_answer(surveys.engine_.id, channel, question)),
      surveys_(surveys),
      serial_(++surveys.begun_) {
  constexpr int kFew = 16;
  const int rank = surveys.engine_.id;
  const bool spreads = !members || members->size() > kFew;
  const std::uint32_t first_open = surveys.own_.empty() ? serial_ : surveys.own_.begin()->first;
  const auto open_before = static_cast<std::uint16_t>(std::min(serial_ - first_open, 0xffffU));
  const SurveyQuestion asked{rank, serial_, question, open_before,
                             static_cast<std::uint8_t>(spreads)};
  for (const int peer : spreads ? surveys.router_.linked_ranks() : members->ranks()) {
    if (peer != rank) surveys.router_.post(peer, FrameHeader::of(asked, channel));
  }
  surveys.own_.emplace(serial_, this);
}

Surveys::Surveys(const Engine& engine, Router& router, const Channels& channels,
                 const Membership& membership)
    : Timer(Kind::watchdog),
      engine_(engine),
      router_(router),
      channels_(channels),
      membership_(membership) {
  router.attach(Protocol::surveys, *this);
}

Findings Surveys::own_answer(int initiator, std::uint64_t channel, std::uint64_t question) const {
  Findings findings{.gone = membership_.gone()};
  if (ChannelHandler* respondent = channels_.find(channel)) {
    findings.answered.insert(engine_.id);
    respondent->answer(initiator, question, findings);
  }
  return findings;
}

bool Surveys::is_known(Key survey) const {
  const auto [initiator, serial] = survey;
  for (auto later = relays_.lower_bound(survey);
       later != relays_.end() && later->first.first == initiator; ++later) {
    if (later->first == survey || later->second.first_open > serial) return true;
  }
  return false;
}

void Surveys::on_frame(int peer, const Frame& frame) {
  constexpr std::size_t kMostRelays = 1024;
  if (frame.header.kind == SurveyQuestion::kKind) {
    const auto asked = frame.header.as<SurveyQuestion>();
    const Key key(asked.initiator, asked.serial);
    if (asked.initiator == engine_.id || is_known(key)) return;
    const Key first_open(asked.initiator,
                         asked.serial - std::min<std::uint32_t>(asked.open_before, asked.serial));
    relays_.erase(relays_.lower_bound({asked.initiator, 0}), relays_.lower_bound(first_open));
    relays_[key] = {peer, first_open.second, ++heard_, frame.header.channel, asked.question};
    if (relays_.size() > kMostRelays) {
      relays_.erase(std::ranges::min_element(
          relays_, {}, [](const auto& relay) { return relay.second.arrival; }));
    }
    for (const int other : asked.spreads != 0 ? router_.linked_ranks() : std::vector<int>()) {
      if (other != peer) router_.post(other, frame.header);
    }
  } else if (frame.header.kind == SurveyAnswer::kKind) {
    const auto [initiator, serial] = frame.header.as<SurveyAnswer>();
    auto more = from_bytes<Findings>(frame.payload);
    for (RankSet* ranks : {&more.answered, &more.agreed, &more.gone, &more.linked}) {
      keep_known(*ranks, engine_.numbered);
    }
    if (const auto own = own_.find(serial); initiator == engine_.id && own != own_.end()) {
      return own->second->findings.add(std::move(more));
    }
    const auto relay = relays_.find({initiator, serial});
    if (relay == relays_.end()) return;
    std::optional<Findings>& findings = relay->second.findings;
    (findings ? *findings : findings.emplace()).add(std::move(more));
  } else {
    refuse_unknown_frame();
  }
  if (!armed()) arm_in(std::chrono::milliseconds(2));  // For more answers to join these.
}

void Surveys::fire() {
  for (auto& [key, relay] : relays_) {
    if (!relay.question && !relay.findings) continue;
    Findings findings = std::exchange(relay.findings, std::nullopt).value_or(Findings());
    if (const std::optional<std::uint64_t> question = std::exchange(relay.question, std::nullopt)) {
      findings.add(own_answer(key.first, relay.channel, *question));
    }
    router_.post(relay.parent, FrameHeader::of(SurveyAnswer{key.first, key.second}),
                 to_bytes(findings));
  }
}

}  // namespace rondo::detail
