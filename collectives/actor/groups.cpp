#include <rondo/collectives/actor/groups.hpp>

namespace rondo::detail {

Groups::~Groups() {
  for (const Entry& entry : entries_) {
    if (const std::shared_ptr<Lease> lease = entry.lease.lock()) lease->live_actor = nullptr;
  }
}

Communicator Groups::add(ContextId context, std::string name, std::vector<int> members) {
  return add(context, std::move(name),
             std::make_shared<const Roster>(engine_.network->peers, std::move(members)));
}

Communicator Groups::add(ContextId context, std::string name,
                         std::shared_ptr<const Roster> roster) {
  // What other members may still need to hear of a group is in the notice log, which keeps that
  // little state of a group that has failed or agreed until the rank ends.
  entries_.remove_if([](const Entry& entry) {
    return entry.lease.expired() && !entry.actor->revocation.is_held_back();
  });
  const int rank = roster->rank_of(engine_.id);
  auto actor = std::make_unique<CollectiveActor>(
      engine_,
      std::make_shared<const Group>(Group{context, std::move(name), std::move(roster), rank}));
  auto lease = std::make_shared<Lease>(Lease{actor->shared_group, &engine_.loop, actor.get()});
  entries_.push_back({std::move(actor), lease});
  return CollectiveActor::handle_on(std::move(lease));
}

ContextId next_context(CollectiveActor& parent, std::uint64_t way) {
  const std::array words{parent.group.context.channel(), way, parent.offspring[way]++};
  return {stable_hash(bytes_of(words)), parent.group.context.epoch};
}

}  // namespace rondo::detail
