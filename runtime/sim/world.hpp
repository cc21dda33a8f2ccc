#pragma once
#include <rondo/runtime/detail/engine.hpp>
#include <rondo/runtime/sim/wires.hpp>

namespace rondo::detail {

/// One simulated job: its ranks, the order of their steps, and the faults that strike them.
class World {
 public:
  explicit World(const SimOptions& options);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  SimReport run(const App& app);

 private:
  class Member;
  enum class Fate : std::uint8_t { alive, finished, failed, crashed };

  void plan(const Fault& fault);
  void step_soon(Member& member);
  void step(Member& member);
  void after_step(Member& member);
  void crash(Member& member);
  void dial(Member& from, Member& to);
  void pick_up(Member& from, Member& to);
  void announce_end(Member& member, Fate fate);
  /// Unless they are linked, in which case the link says it.
  void tell_of_end(Member& listener, Member& ended);
  void give_up(Member& listener, int silent);
  bool can_go_on() const;
  std::string describe_waits();

  const SimOptions& options_;
  std::shared_ptr<Layout> layout_ = std::make_shared<Layout>();
  Limits limits_;
  SimReport report_;
  Agenda agenda_;
  Wires wires_;
  std::string trace_;
  std::uint64_t trace_id_ = 0;
  std::vector<std::unique_ptr<Member>> members_;
  int running_ = 0;
  int sleepers_ = 0;  // Ranks with a timer that is not a watchdog.
  std::uint64_t steps_ = 0;
  std::optional<Error> first_failure_;
};

}  // namespace rondo::detail
