#pragma once
#include <rondo/collectives/agreement/agreement.hpp>
#include <rondo/collectives/group/call_checker.hpp>

namespace rondo::detail {

/// Lets a majority of a group go on without members that are stuck.
///
/// A member that has waited in one call for the limit surveys the others. If most members have
/// waited as long, those that are in no call of the group, or do not answer, are taken for dead. A
/// minority never evicts, however long it waits.
class Evictor final : private ChannelHandler, private Timer {
 public:
  struct Limit {
    Duration length = forever;
    Timer::Kind kind = Timer::Kind::work;  ///< As for `Deadline::kind_for`.
  };
  /// For a call that is no collective.
  class Presence {
   public:
    explicit Presence(Evictor& evictor) : evictor_(evictor) {
      ++evictor.open_calls_;
      ++evictor.other_calls_;
    }
    Presence(const Presence&) = delete;
    Presence& operator=(const Presence&) = delete;
    ~Presence() { --evictor_.open_calls_; }

   private:
    Evictor& evictor_;
  };

  Evictor(Engine& engine, const Group& group, const CallChecker& calls, Revocation& revocation,
          Agreement& agreement);
  ~Evictor() override { network_.channels.detach(channel_); }

  Limit limit() const noexcept { return limit_; }
  void set_limit(Limit limit);
  /// This member takes no further part in any call, and the others go on without it.
  void withdraw(const Error& cause);

 private:
  Duration period() const noexcept { return limit_.length / 8; }
  /// Changes with each call. Nothing between calls.
  std::optional<std::uint64_t> position() const noexcept;
  bool has_waited_enough() const;
  void fire() override;
  void evict(const RankSet& ranks, Duration waited);

  void answer(int initiator, std::uint64_t question, Findings& findings) override;
  void on_frame(int peer, const Frame& frame) override;

  Engine& engine_;
  Network& network_;
  const Group& group_;
  const CallChecker& calls_;
  Revocation& revocation_;
  Agreement& agreement_;
  const std::uint64_t channel_;
  Limit limit_;
  int open_calls_ = 0;
  std::uint32_t other_calls_ = 0;
  std::optional<std::uint64_t> sampled_;  // The position at the last look.
  Duration since_{};                      // When it was first seen.
  Duration quiet_until_{};                // A lower rank is surveying.
  std::optional<Surveys::Survey> survey_;
  RankSet evicted_;
};

}  // namespace rondo::detail
