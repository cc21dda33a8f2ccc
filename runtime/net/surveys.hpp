#pragma once
#include <rondo/runtime/net/membership.hpp>

namespace rondo::detail {

/// The answers of any number of ranks to a survey, added up.
struct Findings {
  void add(Findings more);

  RankSet answered;
  RankSet agreed;  ///< Those that said yes.
  RankSet gone;    ///< By the knowledge of any.
  RankSet linked;  ///< To any, where the survey asks for that.
  std::uint64_t activity = 0;
  std::int64_t frames_in_flight = 0;
  std::map<int, std::string> reports;  ///< Of the lowest ranks, as far as there is room.
};

/// Asks every rank a question without dialling them. It spreads over the links that exist, and the
/// answers come back the same way, added up. A rank that is busy never answers, and holds up no
/// other, so the initiator decides how long to wait.
class Surveys final : private FrameSink, private Timer {
 public:
  /// Collects answers for as long as it lives.
  class Survey {
   public:
    /// Ranks answer in `ChannelHandler::answer`. If only a few `members` matter, they are asked
    /// directly.
    Survey(Surveys& surveys, std::uint64_t channel, std::uint64_t question,
           const std::optional<RankSet>& members);
    Survey(const Survey&) = delete;
    Survey& operator=(const Survey&) = delete;
    ~Survey() { surveys_.own_.erase(serial_); }

    Findings findings;

   private:
    Surveys& surveys_;
    std::uint32_t serial_;
  };

  Surveys(const Engine& engine, Router& router, const Channels& channels,
          const Membership& membership);
  using Timer::disarm;

 private:
  using Key = std::pair<int, std::uint32_t>;  // The initiator, and its serial number.
  struct Relay {
    int parent = 0;
    std::uint32_t first_open = 0;  // Of the initiator's surveys, when this one began.
    std::uint64_t arrival = 0;     // Its place among all that this rank has heard.
    std::uint64_t channel = 0;
    std::optional<std::uint64_t> question;  // Until this rank has answered it.
    std::optional<Findings> findings;       // That the parent has not had.
  };

  Findings own_answer(int initiator, std::uint64_t channel, std::uint64_t question) const;
  /// Whether it has come before, or is over.
  bool is_known(Key survey) const;
  void on_frame(int peer, const Frame& frame) override;
  void fire() override;

  const Engine& engine_;
  Router& router_;
  const Channels& channels_;
  const Membership& membership_;
  std::uint32_t begun_ = 0;
  std::uint64_t heard_ = 0;
  std::map<std::uint32_t, Survey*> own_;
  std::map<Key, Relay> relays_;
};

}  // namespace rondo::detail
