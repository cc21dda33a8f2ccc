#pragma once
#include <rondo/runtime/base/limits.hpp>
#include <rondo/runtime/sim/sockets.hpp>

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

  void plan(const Fault& fault);
  std::uint64_t burst();
  void wake(Member& member);
  void step_soon(Member& member);
  void step(Member& member);
  void after_step(Member& member);
  void crash(Member& member);
  bool can_go_on() const;
  Error stuck_error();

  const SimOptions& options_;
  std::shared_ptr<Layout> layout_ = std::make_shared<Layout>();
  Limits limits_;
  SimReport report_;
  Agenda agenda_;
  SimulatedSockets sockets_;
  std::string trace_;
  std::uint64_t trace_id_ = 0;
  std::vector<std::unique_ptr<Member>> members_;
  int running_ = 0;
  int sleepers_ = 0;  // Ranks with a timer that is not a watchdog.
  std::uint64_t steps_ = 0;
  std::optional<Error> first_failure_;
};

}  // namespace rondo::detail
