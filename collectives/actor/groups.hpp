#pragma once
#include <rondo/collectives/actor/collective_actor.hpp>

#include <list>

namespace rondo::detail {

/// Owns a rank's groups. A handle only holds a lease, so it may be dropped on any thread and at any
/// time; a group without one is freed when the next is made.
class Groups {
 public:
  explicit Groups(Engine& engine) : engine_(engine) {}
  Groups(const Groups&) = delete;
  Groups& operator=(const Groups&) = delete;
  ~Groups();
  static Groups& of(Engine& engine) { return engine.services.get<Groups>(engine); }

  /// `members` are the job's ranks.
  Communicator add(ContextId context, std::string name, std::vector<int> members);
  Communicator add(ContextId context, std::string name, std::shared_ptr<const Roster> roster);

  std::optional<Communicator> world;

 private:
  struct Entry {
    std::unique_ptr<CollectiveActor> actor;
    std::weak_ptr<Lease> lease;
  };
  Engine& engine_;
  std::list<Entry> entries_;
};

/// For the next group that is made of `parent` in this way. Each member counts these for itself.
ContextId next_context(CollectiveActor& parent, std::uint64_t way);

}  // namespace rondo::detail
