#include <rondo/runtime/actor/registry.hpp>
#include <rondo/runtime/actor/remote.hpp>
#include <rondo/runtime/actor/spawner.hpp>
#include <rondo/runtime/task/engine.hpp>

#include <fmt/core.h>

namespace rondo::detail {
namespace {

/// False if the rank has ended or is lost.
Task<bool> reaches(int rank, RegistryActor::Stage stage) {
  using enum RegistryActor::Stage;
  const AskPurpose purpose{
      fmt::format("rank {} to {}", rank,
                  stage == working     ? "take what was told to it"
                  : stage == lingering ? "linger or end"
                                       : "say that all ranks linger or have ended"),
      stage == working ? Wait::Kind::work : Wait::Kind::quiet};
  Task<EnvelopePtr> asking =
      ask(make_message<RegistryActor, RegistryActor::AwaitStage>(RegistryActor::on(rank), stage),
          &purpose);
  const Result<EnvelopePtr> answer = co_await attempt(std::move(asking));
  co_return static_cast<bool>(answer);
}

}  // namespace

Address RegistryActor::on(int rank) {
  return {rank, ActorOptions().mailbox, ActorOwner::kRegistryId};
}
Address Spawner::on(int rank) { return {rank, ActorOptions().mailbox, ActorOwner::kSpawnerId}; }

void start_system_actors() {
  spawn_under<RegistryActor>(Parent::rank, {});
  spawn_under<Spawner>(Parent::rank, {});
}

void RegistryActor::handle(Find find, Reply<Address> reply) {
  Actors::current().find_by_name(find.name, std::move(find.type_name),
                                 Codec<Reply<Address>>::take(reply));
}

void RegistryActor::handle(AwaitEnd wait, Reply<std::optional<Error>> reply) {
  Actors::current().watch(wait.actor, std::min(wait.ending, Ending::kill),
                          Codec<Reply<std::optional<Error>>>::take(reply));
}

void RegistryActor::handle(AwaitStage wait, Reply<> reply) {
  if (wait.stage <= stage) return reply.send();
  waiting.emplace_back(wait.stage, std::move(reply));
}

void RegistryActor::handle(Stage reached) {
  stage = std::max(stage, reached);
  for (auto& [wanted, reply] : waiting) {
    if (wanted <= stage) reply.send();
  }
  std::erase_if(waiting, [](const auto& entry) { return !entry.second; });
}

Task<Result<>> await_end(Address actor, Ending ending, Wait::Kind kind) {
  Actors& actors = Actors::current();
  actors.check(actor);
  Actor* local = actor.rank == actors.engine().id ? actors.find(actor.id) : nullptr;
  if (local != nullptr) local->end(ending);
  if (actors.is_handling(local)) {
    if (ending != Ending::none) co_return Result<>();
    throw Error(Code::deadlock, fmt::format("{} waits for its own end", local->name()));
  }
  const AskPurpose purpose{fmt::format("{} on rank {} to stop",
                                       local != nullptr ? local->name() : "an actor", actor.rank),
                           kind, ending != Ending::none ? actor.id : 0};
  Task<EnvelopePtr> asking = ask(make_message<RegistryActor, RegistryActor::AwaitEnd>(
                                     RegistryActor::on(actor.rank), actor.id, ending),
                                 &purpose);
  Result<EnvelopePtr> end = co_await attempt(std::move(asking));
  std::optional<Error> failure;
  if (end) {
    failure = unbox<std::optional<Error>>(*end.value());
  } else if (end.error().code() != Code::rank_finished) {
    failure = end.error();
  }
  // Then the program knows that what it has told the actor may be lost.
  if (failure || ending == Ending::kill) RemoteActors::of(actors).observe_stop(actor);
  if (failure) co_return Result<>(std::in_place_type<Error>, *failure);
  co_return Result<>();
}

Task<Address> lookup(int rank, std::string name, const std::type_info& type) {
  const AskPurpose purpose{fmt::format("an actor named \"{}\" on rank {}", name, rank)};
  Task<EnvelopePtr> asking = ask(make_message<RegistryActor, RegistryActor::Find>(
                                     RegistryActor::on(rank), name, name_of(type)),
                                 &purpose);
  const EnvelopePtr found = co_await asking;
  co_return unbox<Address>(*found);
}

/// The lowest rank that is left waits for all the others, and they wait for it.
Task<> linger() {
  const Engine& engine = Loop::current().engine();
  const ActorRef<RegistryActor> own(RegistryActor::on(engine.id));
  // A tell that is still on its way might find that its rank has been released, and has ended.
  const std::vector<int> told = RemoteActors::of(*engine.actors).ranks_with_tells_in_flight();
  for (const int rank : told) co_await reaches(rank, RegistryActor::Stage::working);
  co_await own.tell(RegistryActor::Stage::lingering);
  bool released = false;
  const RankSet others = RankSet(0, engine.numbered) - engine.network->membership.gone();
  for (const int other : others.ranks()) {
    if (other < engine.id && !released)
      released = co_await reaches(other, RegistryActor::Stage::released);
    if (other > engine.id && !released) co_await reaches(other, RegistryActor::Stage::lingering);
  }
  co_await own.ask(RegistryActor::Stage::released);
}

}  // namespace rondo::detail
