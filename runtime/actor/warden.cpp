#include <rondo/runtime/actor/actors.hpp>
#include <rondo/runtime/actor/warden.hpp>
#include <rondo/runtime/detail/engine.hpp>

#include <fmt/core.h>

namespace rondo::detail {
namespace {

/// False if the rank has ended or is lost.
Task<bool> reaches(int rank, Warden::Stage stage) {
  using enum Warden::Stage;
  const AskPurpose purpose{
      fmt::format("rank {} to {}", rank,
                  stage == working     ? "take what was told to it"
                  : stage == lingering ? "linger or end"
                                       : "say that all ranks linger or have ended"),
      stage == working ? Wait::Kind::work : Wait::Kind::quiet};
  Task<ParcelPtr> asking =
      ask(make_message<Warden, Warden::AwaitStage>(Warden::on(rank), stage), &purpose);
  const Result<ParcelPtr> answer = co_await attempt(std::move(asking));
  co_return static_cast<bool>(answer);
}

}  // namespace

void Warden::handle(Find find, Reply<Address> reply) {
  Actors::current().find_by_name(find.name, std::move(find.type_name),
                                 Codec<Reply<Address>>::take(reply));
}

void Warden::handle(AwaitEnd wait, Reply<std::optional<Error>> reply) {
  Actors::current().watch(wait.actor, std::min(wait.ending, Ending::kill),
                          Codec<Reply<std::optional<Error>>>::take(reply));
}

void Warden::handle(AwaitStage wait, Reply<> reply) {
  if (wait.stage <= stage) return reply.send();
  waiting.emplace_back(wait.stage, std::move(reply));
}

void Warden::handle(Stage reached) {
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
  Task<ParcelPtr> asking = ask(
      make_message<Warden, Warden::AwaitEnd>(Warden::on(actor.rank), actor.id, ending), &purpose);
  Result<ParcelPtr> end = co_await attempt(std::move(asking));
  std::optional<Error> failure;
  if (end) {
    failure = unbox<std::optional<Error>>(*end.value());
  } else if (end.error().code() != Code::rank_finished) {
    failure = end.error();
  }
  // Then the program knows that what it has told the actor may be lost.
  if (failure || ending == Ending::kill) actors.remote().observe_stop(actor);
  if (failure) co_return Result<>(std::in_place_type<Error>, *failure);
  co_return Result<>();
}

Task<Address> lookup(int rank, std::string name, const std::type_info& type) {
  const AskPurpose purpose{fmt::format("an actor named \"{}\" on rank {}", name, rank)};
  Task<ParcelPtr> asking =
      ask(make_message<Warden, Warden::Find>(Warden::on(rank), name, name_of(type)), &purpose);
  const ParcelPtr found = co_await asking;
  co_return unbox<Address>(*found);
}

/// The lowest rank that is left waits for all the others, and they wait for it.
Task<> linger() {
  const Engine& engine = Loop::current().engine();
  const ActorRef<Warden> own(Warden::on(engine.id));
  // A tell that is still on its way might find that its rank has been released, and has ended.
  const std::vector<int> told = engine.actors->remote().ranks_with_tells_in_flight();
  for (const int rank : told) co_await reaches(rank, Warden::Stage::working);
  co_await own.tell(Warden::Stage::lingering);
  bool released = false;
  for (int lower = 0; lower < engine.id && !released; ++lower) {
    released = co_await reaches(lower, Warden::Stage::released);
  }
  for (int higher = engine.id + 1; higher < engine.size && !released; ++higher) {
    co_await reaches(higher, Warden::Stage::lingering);
  }
  co_await own.ask(Warden::Stage::released);
}

}  // namespace rondo::detail
