#pragma once
// The calls on Python's actors, as tasks of the rank. None needs the GIL. `caller` is the method
// that waits for the call, if there is one.
#include <rondo/runtime/actor/actors.hpp>

#include "python_actor.hpp"

namespace rondo::python {

/// What a Python reference knows of its actor.
struct Target {
  detail::Address address;
  std::string kind;
  Duration limit = forever;
};

/// Where a call leaves what Python is to unpickle, even if it then throws.
using Answer = std::shared_ptr<std::optional<Outcome>>;

/// Asks if it is given a place for the `answer`, and otherwise tells.
Task<> send(Target to, PythonCall call, InvocationPtr caller, Answer answer);
/// Gives why the call was refused, as a number, or -1.
Task<int> try_tell(detail::Address to, PythonCall call);
Task<> spawn(int rank, SpawnRequest request, InvocationPtr caller, bool is_child, Answer answer,
             std::shared_ptr<detail::Address> made);
/// `where` has the rank, and the name as its `kind`.
Task<detail::Address> lookup(Target where, InvocationPtr caller);
/// Gives the actor's failure, if it had one.
Task<std::optional<Error>> await_stop(Target to, detail::Ending ending, InvocationPtr caller);
/// Waits for none of them, and leaves their failures to `await_stop`.
Task<> begin_to_stop(std::vector<Target> actors);
Task<> watch(Target watched, InvocationPtr caller);
Task<> linger();

}  // namespace rondo::python
