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
  class Process;
  struct Member;

  void plan(const Fault& fault, int& newcomer);
  void start(Member& member, std::vector<Endpoint> join);
  void start_newcomer(Member& member);
  std::uint64_t burst();
  void wake(Member& member);
  void step_soon(Member& member);
  void step(Member& member);
  void after_step(Member& member);
  void crash(Member& member);
  bool can_go_on() const;
  Error stuck_error();

  const SimOptions& options_;
  std::shared_ptr<JobLayout> layout_ = std::make_shared<JobLayout>();
  const std::vector<int> node_of_;  // For newcomers too.
  const App* app_ = nullptr;
  Limits limits_;
  SimReport report_;
  EventQueue events_;
  SimulatedSockets sockets_;
  std::string trace_;
  std::uint64_t trace_id_ = 0;
  std::vector<Member> members_;
  std::vector<Member*> started_;  // Those that have a process.
  int running_ = 0;               // Without newcomers that have not been admitted.
  int sleepers_ = 0;              // Ranks with a timer that is not a watchdog.
  std::uint64_t steps_ = 0;
  std::optional<Error> first_failure_;
};

}  // namespace rondo::detail
