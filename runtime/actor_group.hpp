#pragma once
#include <rondo/runtime/actor.hpp>

#include <vector>

namespace rondo {

/// Actors of one type that can be addressed at once, usually one on each rank in rank order: see
/// `Rank::spawn_group` and `Rank::lookup_group`. It is a plain value that can be copied and sent.
template <class A>
struct ActorGroup {
  std::vector<ActorRef<A>> members;

  /// Tells each member its own copy of the message. The first failure cancels the other sends.
  template <class M = void, class... Args>
  Task<> tell(Args&&... args) const {
    detail::refuse_owning_temporaries<Args...>();
    return to_each([&](ActorRef<A> member) { return member.template tell<M>(copy(args)...); });
  }

  /// Asks each member, and gives their answers in the members' order, or throws the first failure.
  template <class M = void, class... Args>
  auto ask(Args&&... args) const {
    detail::refuse_owning_temporaries<Args...>();
    return to_each([&](ActorRef<A> member) { return member.template ask<M>(copy(args)...); });
  }

  /// As `ActorRef::stop`, for each member.
  Task<> stop() const {
    return to_each([](ActorRef<A> member) { return member.stop(); });
  }

 private:
  template <class Arg>
  static const auto& copy(Arg& arg) {
    const auto& value = detail::pass(arg);
    return value;
  }

  template <class Send>
  auto to_each(Send send) const {
    std::vector<decltype(send(ActorRef<A>()))> sends;
    sends.reserve(members.size());
    for (const ActorRef<A>& member : members) sends.push_back(send(member));
    return when_all(std::move(sends));
  }
};

}  // namespace rondo
