#pragma once
#include <rondo/collectives/actor/collective_actor.hpp>

// A group's *successor* takes its place by agreement: without the members that are gone or that
// leave, and with the newcomers.

namespace rondo::detail {

struct Regrouping {
  std::optional<Communicator> successor;  ///< None for a member that has left.
  Decision decision;
};

/// Revokes `parent`. `stance.shrinks` must be set.
Task<Regrouping> regroup(Communicator parent, Stance stance, AgreementOptions options = {});
/// The group that has admitted this rank.
Communicator group_of_newcomer(Engine& engine);
/// Throws unless this is the group that admits the job's newcomers, and then lets them know.
void open_to_newcomers(CollectiveActor& actor);

/// Tells every member whether any wants a successor. Most often that is all there is to do.
Task<bool> vote_on_change(Communicator group, bool wants_change);
/// Whether a group's successor may do better.
inline bool is_loss(const Error& error) noexcept {
  const Code code = error.code();
  return code == Code::rank_lost || code == Code::rank_finished || code == Code::revoked;
}

}  // namespace rondo::detail
