#pragma once
#include <rondo/runtime/actor.hpp>

#include <string>

namespace rondo::detail {

/// The actor, one on each rank, that finds, stops and watches the others for any rank.
struct Warden {
  struct Find {
    std::string name;
    std::string type_name;
  };
  struct AwaitEnd {
    std::uint64_t actor;
    Ending ending;
  };

  static Address on(int rank);
  void handle(Find find, Reply<Address> reply);
  void handle(AwaitEnd wait, Reply<std::optional<Error>> reply);
};

}  // namespace rondo::detail
