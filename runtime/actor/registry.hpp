#pragma once
#include <rondo/runtime/actor.hpp>

#include <string>
#include <vector>

namespace rondo::detail {

/// The actor, one on each rank, that finds, stops and watches the others for any rank.
struct RegistryActor {
  struct Find {
    std::string name;
    std::string type_name;
  };
  struct AwaitEnd {
    std::uint64_t actor;
    Ending ending;
  };
  /// How far the rank is with `Rank::linger`.
  enum class Stage : std::uint8_t { working, lingering, released };
  struct AwaitStage {
    Stage stage;
  };

  static Address on(int rank);
  void handle(Find find, Reply<Address> reply);
  void handle(AwaitEnd wait, Reply<std::optional<Error>> reply);
  void handle(AwaitStage wait, Reply<> reply);
  void handle(Stage reached);

  Stage stage = Stage::working;
  std::vector<std::pair<Stage, Reply<>>> waiting;
};

}  // namespace rondo::detail
